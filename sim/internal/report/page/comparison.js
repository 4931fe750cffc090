// The view of a comparison: the conclusions, the variants side by side, and the change for each queue and job size.

function comparisonView({variants, rows, answer, seeds}) {
  const [cluster] = rows;
  const others = variants.map((_, v) => v).slice(1);
  const against = (v) => `${variants[v].name}, against ${variants[0].name}`;
  const moods = {wins: 'met', loses: 'missed'};
  const bars = (kind, title) => {
    const worst = (row) => Math.max(...row.cells.map((cell) => cell?.figures.p95WaitSeconds.mean ?? 0));
    const all = rows.filter((row) => row.kind === kind);
    const longest = new Set([...all].sort((a, b) => worst(b) - worst(a)).slice(0, 12));
    const shown = all.filter((row) => longest.has(row));
    return card({title, about: shown.length < all.length && `The ${shown.length} that wait longest.`, half: true},
      waitBars(title, shown.map((row) => row.name), variants.map(({name}, v) => ({
        label: name,
        data: shown.map((row) => row.cells[v]?.figures.p95WaitSeconds.mean),
        backgroundColor: v ? colour(v - 1) : GREY,
      }))));
  };
  const ranged = (write, {min, mean, max}) => [write(mean), write(min) !== write(max) && el('small', {}, `${write(min)} to ${write(max)}`)];
  return [
    others.map((v) => answerCard(moods[cluster.cells[v].verdict] ?? '', [against(v), ...answer[v - 1].map((sentence) => sentence.replaceAll(' -> ', ' → '))])),
    card({title: 'The whole cluster', about: seeds > 1 && `The mean of ${seeds} seeds, with the least and the most.`}, table([
      {title: '', className: 'text', cell: (v) => variants[v].name},
      {title: 'GPUs', cell: (v) => number(variants[v].gpus)},
      ...variants.some((variant) => variant.hourlyCost) ? [{title: 'Cost an hour', cell: (v) => money(variants[v].hourlyCost ?? 0)}] : [],
      ...FIGURES.map(({key, title, write}) => ({title, cell: (v) => ranged(write, cluster.cells[v].figures[key])})),
    ], [0, ...others])),
    bars('queue', 'p95 wait by queue'),
    bars('size', 'p95 wait by job size'),
    others.map((v) => card({title: `Who wins and who loses: ${against(v)}`}, changeTable(rows, v))),
  ].flat();
}

function changeTable(rows, v) {
  const change = ({key, write}, {cells}) => {
    const [before, after] = [cells[0], cells[v]].map((cell) => write(cell.figures[key].mean));
    return before === after ? before : `${before} → ${after}`;
  };
  return table([
    {title: '', className: 'text', cell: ({kind, name}) => ({cluster: 'Cluster', queue: `Queue ${name}`, size: `Jobs of ${name}`})[kind]},
    {title: 'Jobs', cell: (row) => number(row.cells[v].jobs)},
    ...[...WAITS, FIGURES.find(({key}) => key === 'neverStarted')].map((figure) => ({title: figure.title, cell: (row) => change(figure, row)})),
    {title: 'Verdict', className: 'text', cell: ({cells}) => el('span', {className: cells[v].verdict}, cells[v].verdict)},
  ], rows.filter(({cells}) => cells[0] && cells[v]), (row) => row.kind === 'cluster');
}
