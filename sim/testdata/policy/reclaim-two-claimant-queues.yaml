description: Two queues reclaim at once from one borrower, whose gang goes only once.
nodes:
  - {name: gpu, count: 3, gpus: 8}
queues:
  - {name: a, deserved: {nvidia.com/gpu: 8}}
  - {name: b, deserved: {nvidia.com/gpu: 8}}
  - {name: c, deserved: {nvidia.com/gpu: 8}}
jobs:
  - {name: single, queue: c, duration: 10h, gpus: 8}
  - {name: gang, queue: c, submit: 90m, duration: 10h, replicas: 2, gpus: 8, terminationGrace: 5m}
  - {name: first, queue: a, submit: 2h, duration: 1h, gpus: 8}
  - {name: second, queue: b, submit: 2h, duration: 1h, gpus: 8}
expect:
  first: {phase: Completed, startsAfter: 2h5m, startsBy: 2h5m30s}
  second: {phase: Completed, startsAfter: 2h5m, startsBy: 2h5m30s}
  single: {phase: Completed, maxRestarts: 0}
  gang: {phase: Completed, maxRestarts: 1}
