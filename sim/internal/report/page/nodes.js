// The node timeline: a row for each node, in which a job's block is as tall as its share of the node's GPUs.

// Returns each node's blocks: {job, run, start, end, top, height}, the last two as shares of the row.
function nodeBlocks(result) {
  const {nodes, nodeGPUs} = result.timeline;
  const rows = new Map(nodes.map((name) => [name, []]));
  for (const job of result.jobs) {
    for (const run of job.runs) {
      for (const [node, gpus] of Object.entries(run.gpusByNode)) rows.get(node).push({job, run, gpus});
    }
  }
  return nodes.map((name, row) => {
    const freeAt = new Array(nodeGPUs[row]).fill(0);
    const blocks = [];
    for (let {job, run, gpus} of rows.get(name).sort((a, b) => a.run.startSeconds - b.run.startSeconds)) {
      const [start, end] = [run.startSeconds, run.endSeconds ?? result.summary.endSeconds];
      let block = null;
      for (let slot = 0; slot < freeAt.length && gpus > 0; slot++) {
        if (freeAt[slot] > start) {
          block = null;
          continue;
        }
        if (!block) blocks.push(block = {job, run, start, end, top: slot / freeAt.length, height: 0});
        block.height += 1 / freeAt.length;
        freeAt[slot] = end;
        gpus--;
      }
    }
    return blocks;
  });
}

function nodesCard(result, period, queues) {
  const {nodes} = result.timeline;
  const blocks = nodeBlocks(result);
  const holds = new Map(nodes.map((name) => [name, []]));
  for (const hold of result.timeline.holds) hold.nodes.forEach((node) => holds.get(node).push(hold));

  function draw({ctx, chartArea: area, scales: {x}}) {
    const pitch = area.height / nodes.length;
    const tall = pitch > 5 ? pitch - 1.5 : pitch;
    const scale = area.width / (x.max - x.min);
    const box = (fill, start, end, top, height) => {
      if (end < x.min || start > x.max) return;
      const width = (end - start) * scale;
      ctx.fillStyle = fill;
      ctx.fillRect(area.left + (start - x.min) * scale, top, width > 6 ? width - 0.6 : width, height);
    };
    ctx.save();
    ctx.beginPath();
    ctx.rect(area.left, area.top, area.width, area.height);
    ctx.clip();
    nodes.forEach((name, row) => {
      const top = area.top + row * pitch;
      box('#f1f3f7', x.min, x.max, top, tall);
      for (const hold of holds.get(name)) box(AMBER, hold.startSeconds, hold.endSeconds, top, tall);
      for (const b of blocks[row]) box(queues.colour(b.job.queue), b.start, b.end, top + b.top * tall, b.height * tall);
      for (const hold of holds.get(name)) box(AMBER, hold.startSeconds, hold.endSeconds, top, Math.min(tall / 4, 4));
      for (const b of blocks[row]) {
        if (b.run.ended) box(RED, b.end - 3 / scale, b.end, top + b.top * tall, Math.max(b.height * tall, 3));
      }
    });
    ctx.restore();
  }

  const every = Math.ceil(nodes.length / 24);
  const {box, chart} = period.plot('Node timeline', {
    events: [],
    drawers: [{id: 'blocks', beforeDatasetsDraw: draw}],
    plugins: {legend: {display: false}},
    scales: {y: {
      min: 0, max: nodes.length, reverse: true, grid: {display: false},
      afterBuildTicks: (axis) => axis.ticks = nodes.flatMap((_, row) => (row % every ? [] : {value: row + 0.5})),
      ticks: {autoSkip: false, callback: (value) => nodes[Math.floor(value)]},
    }},
  }, () => []);
  box.style.height = `${40 + Math.min(520, nodes.length * 44)}px`;

  const readout = el('p', {className: 'note readout'}, 'Point at a block to see its job.');
  chart.canvas.onmousemove = ({offsetX, offsetY}) => {
    const [time, y] = [chart.scales.x.getValueForPixel(offsetX), chart.scales.y.getValueForPixel(offsetY)];
    const [row, slack] = [Math.floor(y), chart.scales.x.getValueForPixel(offsetX + 1) - time];
    if (!nodes[row] || time < period.from) return;
    const block = blocks[row].find((b) => b.start - slack <= time && time <= b.end + slack && b.top <= y - row && y - row < b.top + b.height);
    const hold = holds.get(nodes[row]).find((h) => h.startSeconds <= time && time < h.endSeconds);
    readout.textContent = [
      `${nodes[row]} at ${duration(time)}:`,
      block ? `${block.job.name} (${block.job.queue}, ${count(block.job.gpus, 'GPU')}) runs for ${duration(block.end - block.start)}.` : 'idle.',
      block?.run.ended && `Cut short: ${block.run.ended}.`,
      hold && `Held for ${hold.job}.`,
    ].filter(Boolean).join(' ');
  };

  const keys = [...queues.series.map(({label, fill}) => [label, fill]), ['held for a waiting job', AMBER], ['evicted or failed', RED]];
  return card({title: 'What ran on each node', control: resetButton(period)},
    box, note(keys.flatMap(([label, fill]) => [el('span', {className: 'key', style: `background: ${fill}`}), label])), readout);
}
