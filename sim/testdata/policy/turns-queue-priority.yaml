description: A queue of higher priority goes first, however much it has had.
nodes:
  - {name: gpu, count: 1, gpus: 8}
queues:
  - {name: a, priority: 10}
  - {name: b}
jobs:
  - {name: first, queue: a, duration: 2h, gpus: 8}
  - {name: early, queue: b, submit: 1m, duration: 1h, gpus: 8}
  - {name: late, queue: a, submit: 1h, duration: 1h, gpus: 8}
expect:
  late: {phase: Completed, startsAfter: 2h, startsBy: 2h30s}
  early: {phase: Completed, startsAfter: 3h, startsBy: 3h30s}
