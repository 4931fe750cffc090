description: A limit on CPU binds jobs that have GPUs.
nodes:
  - {name: gpu, count: 2, gpus: 8}
queues:
  - {name: a, capability: {cpu: 48}}
jobs:
  - {name: first, queue: a, duration: 2h, gpus: 1, cpu: 32}
  - {name: second, queue: a, submit: 1m, duration: 1h, gpus: 1, cpu: 32}
expect:
  second: {phase: Completed, startsAfter: 2h, startsBy: 2h30s}
