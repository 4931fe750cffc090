description: Two backlogs share the cluster by weight.
nodes:
  - {name: gpu, count: 4, gpus: 8}
queues:
  - {name: a}
  - {name: b, weight: 3}
jobs:
  - {name: a, queue: a, duration: 30m, gpus: 8, count: 24}
  - {name: b, queue: b, duration: 30m, gpus: 8, count: 12}
expect:
  b-11: {phase: Completed, startsBy: 2h1m}
  a-1: {phase: Completed, startsBy: 1h1m}
