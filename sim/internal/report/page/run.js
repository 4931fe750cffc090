// The view of one run.

function runView(result, causes) {
  const {summary} = result;
  const period = new Period(summary.endSeconds);
  const queues = rankQueues(result.timeline);
  const nodes = nodesCard(result, period, queues);
  const showJob = (job) => {
    const end = job.finishSeconds ?? period.end;
    const margin = (end - job.submitSeconds) / 10;
    period.show(job.submitSeconds - margin, end + margin);
    nodes.scrollIntoView();
  };
  const tile = (title, text) => el('div', {className: 'tile'}, title, el('b', {}, text));
  return el('div', {className: 'view'},
    note(`${count(summary.jobs, 'job')} over ${duration(summary.endSeconds)}, on ${count(summary.nodes, 'node')} with `,
      `${count(summary.gpus, 'GPU')}. Scheduler: ${result.scheduler}. `, result.description),
    el('div', {className: 'tiles'}, summary.hourlyCost && tile('Cost an hour', money(summary.hourlyCost)),
      FIGURES.map(({key, title, write}) => tile(title, write(summary[key])))),
    summary.useSeconds < summary.endSeconds && note(`GPU use covers the first ${duration(summary.useSeconds)}, up to the last submission. `,
      `Over the whole run it is ${percent(summary.useToEnd)}.`),
    noticesCard(result),
    useCard(result.timeline, period, queues),
    card({title: 'Waits by job size', about: 'Jobs are grouped by the GPUs of all their pods.', half: true},
      waitBars('Waits by job size', result.sizes.map((size) => [size.name, count(size.jobs, 'job')]),
        WAITS.slice(0, 2).map(({key, title}, i) => ({label: title, data: result.sizes.map((size) => size[key]), backgroundColor: [PALETTE[5], PALETTE[0]][i]})))),
    idleCard(result, period),
    shareCard(result.timeline, period, queues),
    backlogCard(result.timeline, period),
    nodes,
    groupsCard(result),
    jobsCard(result, causes, showJob));
}

// Gives the queues that ran most a colour each, and lumps the rest together.
function rankQueues({queues, samples}) {
  const ranked = queues.map((name, index) => ({name, index, total: samples.reduce((sum, sample) => sum + sample.used[index], 0)}))
    .sort((a, b) => b.total - a.total);
  const busy = ranked.filter((queue) => queue.total > 0);
  const series = busy.slice(0, PALETTE.length).map(({name, index}, rank) => ({label: name, fill: colour(rank), indexes: [index]}));
  const fills = new Map(series.map(({label, fill}) => [label, fill]));
  const rest = busy.slice(PALETTE.length).map((queue) => queue.index);
  if (rest.length) series.push({label: count(rest.length, 'other queue'), fill: GREY, indexes: rest});
  return {ranked, series, colour: (name) => fills.get(name) ?? GREY};
}

function resetButton(period) {
  const button = el('button', {onclick: () => period.show(0, period.end)}, 'Show the whole run');
  period.watch(() => button.disabled = period.from === 0 && period.to === period.end);
  return button;
}

function noticesCard({checks = [], findings = [], warnings}) {
  const failures = checks.filter((check) => check.failures).map((check) => `Expectation failed for ${check.job}: ${check.failures.join('; ')}`);
  const notices = [...findings, ...failures, ...warnings];
  return notices.length > 0 && el('section', {className: 'card notices'}, notices.map((text) => el('p', {}, text)));
}

const gpuAxis = (more) => ({beginAtZero: true, grace: '5%', title: titled('GPUs'), ticks: {precision: 0}, ...more});
const area = (label, fill, data) => ({label, data, backgroundColor: fill, borderWidth: 0, fill: 'origin'});
const dashed = (label, data) => ({label, data, borderColor: INK, backgroundColor: '#fff', borderDash: [5, 3], stack: 'limit', order: -1});

function useCard(timeline, period, queues) {
  const {box} = period.plot('GPUs in use by queue', {scales: {y: gpuAxis({stacked: true})}}, () => [
    ...queues.series.map(({label, fill, indexes}) =>
      area(label, fill, period.points(timeline, (sample) => indexes.reduce((sum, index) => sum + sample.used[index], 0)))),
    dashed('capacity', period.points(timeline, (sample) => sample.capacity)),
  ]);
  return card({title: 'GPUs in use, by queue', about: 'Drag across any chart of time to look closer.', control: resetButton(period)}, box);
}

function shareCard(timeline, period, queues) {
  const hasShares = timeline.samples.some((sample) => sample.share);
  const choice = el('select', {ariaLabel: 'Queue'}, queues.ranked.map(({name}) => el('option', {}, name)));
  const {box, redraw} = period.plot('A queue against its share', {scales: {y: gpuAxis()}}, () => {
    const queue = queues.ranked[choice.selectedIndex];
    return !queue ? [] : [
      area('in use', queues.colour(queue.name), period.points(timeline, (sample) => sample.used[queue.index])),
      ...hasShares ? [dashed('share', period.points(timeline, (sample) => sample.share?.[queue.index] ?? 0))] : [],
    ];
  });
  choice.onchange = redraw;
  const about = hasShares ? 'What it uses above the line is borrowed.' : 'This scheduler reports no shares.';
  return card({title: 'A queue against its share', about, control: choice, half: true}, box);
}

function backlogCard(timeline, period) {
  const scales = {y: gpuAxis(), jobs: gpuAxis({position: 'right', title: titled('Jobs'), grid: {display: false}})};
  const {box} = period.plot('Backlog', {scales}, () => [
    {label: 'waiting jobs', data: period.points(timeline, (sample) => sample.waitingJobs), borderColor: PALETTE[7], backgroundColor: PALETTE[7], yAxisID: 'jobs'},
    area('GPUs that they ask for', '#b9cdf3', period.points(timeline, (sample) => sample.waitingGPUs)),
  ]);
  return card({title: 'Backlog', about: 'Work that has been submitted and is not running.', half: true}, box);
}

function idleCard({timeline, jobs}, period) {
  // Idleness once the jobs run out comes of where the scenario ends, and says nothing of the cluster.
  const lastSubmit = jobs.at(-1)?.submitSeconds ?? 0;
  const bars = [
    {title: 'No demand', about: 'nothing waited for them', fill: GREY, of: ({idle, seconds}) => (seconds < lastSubmit ? idle.noDemand : 0)},
    {title: 'Fragmentation', about: 'no waiting job fitted', fill: PALETTE[0], of: ({idle}) => idle.fragmentation},
    {title: 'Quota', about: 'a limit kept jobs off them', fill: PALETTE[2], of: ({idle}) => idle.quota},
    {title: 'Held', about: 'kept for a waiting job', fill: AMBER, of: ({idle}) => idle.held},
    {title: 'Winding down', about: 'after the last submission', fill: '#dde1e8', of: ({idle, seconds}) => (seconds < lastSubmit ? 0 : idle.noDemand)},
  ];
  const {box, chart} = plot('Idle GPU-hours by cause', {
    type: 'bar',
    data: {datasets: [{label: 'GPU-hours', data: [], backgroundColor: bars.map(({fill}) => fill)}]},
    options: {
      indexAxis: 'y',
      interaction: {axis: 'y'},
      scales: {x: valueAxis('number', 'GPU-hours'), y: {grid: {display: false}, ticks: {autoSkip: false}}},
      plugins: {legend: {display: false}},
    },
  });
  const total = el('span');
  period.watch(() => {
    const samples = period.samples(timeline);
    const covered = ({seconds}) => Math.max(0, Math.min(seconds + timeline.stepSeconds, period.to) - Math.max(seconds, period.from));
    const hours = (value) => samples.reduce((sum, sample) => sum + value(sample) * covered(sample), 0) / 3600;
    const idle = bars.map(({of}) => hours(of));
    total.textContent = `${number(idle.reduce((a, b) => a + b))} of ${number(hours((sample) => sample.capacity))} GPU-hours ` +
      `stood idle from ${duration(period.from)} to ${duration(period.to)}.`;
    chart.data.labels = bars.map(({title, about}, i) => [`${title}: ${number(idle[i])}`, about]);
    chart.data.datasets[0].data = idle;
    chart.update();
  });
  return card({title: 'Idle GPU-hours by cause', about: total, half: true}, box);
}

function groupsCard({summary, queues, models, spread}) {
  const overSeeds = (name, bound) => ({
    ...summary,
    ...Object.fromEntries(FIGURES.map(({key}) => [key, spread.figures[key][bound]])),
    name: `${name} of ${spread.seeds} seeds`,
  });
  const rows = [
    {...summary, name: 'Cluster'},
    ...spread ? [overSeeds('Least', 'min'), overSeeds('Mean', 'mean'), overSeeds('Most', 'max')] : [],
    ...queues.filter((queue) => queue.jobs > 0).map((queue) => ({...queue, name: `Queue ${queue.name}`})),
    ...models.filter((model) => model.name).map((model) => ({...model, name: `Model ${model.name}`})),
  ];
  return card({title: 'Queues and GPU models', about: 'A queue\'s use is of the whole cluster, and a model\'s is of that model.'}, table([
    {title: '', className: 'text', cell: (row) => row.name},
    {title: 'Jobs', cell: (row) => number(row.jobs)},
    ...FIGURES.map(({key, title, write}) => ({title, cell: (row) => write(row[key])})),
  ], rows, (row) => row === rows[0]));
}
