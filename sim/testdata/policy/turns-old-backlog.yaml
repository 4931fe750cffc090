description: An old backlog does not outrank a queue that has had nothing.
nodes:
  - {name: gpu, count: 2, gpus: 8}
queues:
  - {name: a}
  - {name: b}
jobs:
  - {name: backlog, queue: a, duration: 1h, gpus: 8, count: 60}
  - {name: fresh, queue: b, submit: 20h30m, duration: 1h, gpus: 8}
expect:
  fresh: {phase: Completed, startsBy: 21h1m}
