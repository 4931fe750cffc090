description: A gang gets its turn behind a stream in a queue of higher priority.
nodes:
  - {name: gpu, count: 2, gpus: 8}
queues:
  - {name: a, priority: 10}
  - {name: b}
jobs:
  - {name: small, queue: a, duration: 1h, gpus: 1, count: 300, every: 10m}
  - {name: gang, queue: b, submit: 1h5m, duration: 1h, replicas: 2, gpus: 8}
expect:
  gang: {phase: Completed, startsBy: 6h30m}
