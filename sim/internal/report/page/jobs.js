// The job table. It searches and sorts every job, and draws one page of them.

const PAGE_SIZE = 20;

function whyOf(job, waitedFor, causes) {
  const cuts = new Set(job.runs.map((run) => run.ended).filter(Boolean));
  const waited = waitedFor && `waited for ${causes[waitedFor] ?? waitedFor}`;
  return [job.reason || waited, ...[...cuts].map((cut) => `cut short: ${cut}`)].filter(Boolean).join('; ');
}

function jobsCard(result, causes, showJob) {
  const jobs = result.jobs.map((job, i) => Object.assign(job, {user: job.user ?? '', why: whyOf(job, result.timeline.waitedFor[i], causes)}));
  const time = (seconds) => (seconds == null ? '' : duration(seconds));
  const columns = [
    {key: 'name', title: 'Job', className: 'text', write: (name, job) => el('button', {title: 'Show on the charts', onclick: () => showJob(job)}, name)},
    {key: 'queue', title: 'Queue', className: 'text'},
    jobs.some((job) => job.user) && {key: 'user', title: 'User', className: 'text'},
    {key: 'gpus', title: 'GPUs'},
    {key: 'phase', title: 'Phase', className: 'text'},
    {key: 'submitSeconds', title: 'Submitted', write: time},
    {key: 'startSeconds', title: 'Started', write: time},
    {key: 'waitSeconds', title: 'Wait', write: time},
    {key: 'restarts', title: 'Restarts'},
    {key: 'why', title: 'Reason', className: 'text long'},
  ].filter(Boolean);

  const body = el('div');
  const search = el('input', {type: 'search', placeholder: 'Search by job, queue, user, phase or reason', ariaLabel: 'Search jobs', oninput: filter});
  let [sortKey, direction, found] = [null, 1, jobs];

  function sort(key) {
    [sortKey, direction] = [key, key === sortKey ? -direction : typeof jobs[0]?.[key] === 'string' ? 1 : -1];
    const value = (job) => job[key] ?? Infinity;
    jobs.sort((a, b) => direction * ((value(a) > value(b)) - (value(a) < value(b))));
    filter();
  }

  function filter() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const text = (job) => job.text ??= [job.name, job.queue, job.user, job.phase, job.why].join(' ').toLowerCase();
    found = jobs.filter((job) => words.every((word) => text(job).includes(word)));
    show(0);
  }

  function show(first) {
    const page = found.slice(first, first + PAGE_SIZE);
    const turn = (label, to) => el('button', {disabled: to < 0 || to >= found.length, onclick: () => show(to)}, label);
    body.replaceChildren(
      table(columns.map(({key, title, className, write = String}) => ({
        className,
        title: el('button', {onclick: () => sort(key)}, title, key === sortKey && (direction > 0 ? ' ↑' : ' ↓')),
        cell: (job) => write(job[key], job),
      })), page),
      el('div', {className: 'pager'}, turn('Previous', first - PAGE_SIZE), turn('Next', first + PAGE_SIZE),
        note(page.length ? `${number(first + 1)} to ${number(first + page.length)} of ${count(found.length, 'job')}` : 'No job matches.')));
  }

  sort('waitSeconds');
  return card({title: 'Jobs', control: search}, body);
}
