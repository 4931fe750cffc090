description: A gang borrows on one model before it splits itself over the two that it is owed.
nodes:
  - {name: a, count: 1, gpus: 8, gpuModel: A100}
  - {name: b, count: 2, gpus: 8, gpuModel: H100}
queues:
  - {name: a, annotations: {gpuqueue.io/deserved: 'A100=8,H100=8'}}
  - {name: b}
jobs:
  - {name: gang, queue: a, duration: 5h, replicas: 2, gpus: 8}
  - {name: picky, queue: b, submit: 1m, duration: 1h, gpus: 8, gpuModel: A100}
expect:
  picky: {phase: Completed, startsAfter: 1m, startsBy: 1m30s}
  gang: {phase: Completed, maxRestarts: 0}
