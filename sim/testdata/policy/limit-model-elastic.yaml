description: Spare pods keep to a model's limit.
nodes:
  - {name: fast, count: 3, gpus: 8, gpuModel: H100}
queues:
  - {name: a, annotations: {gpuqueue.io/capability: 'H100=8'}}
  - {name: b}
jobs:
  - {name: elastic, queue: a, duration: 10h, replicas: 3, gpus: 8, minAvailable: 1}
  - {name: other, queue: b, submit: 1h, duration: 1h, replicas: 2, gpus: 8}
expect:
  other: {phase: Completed, startsAfter: 1h, startsBy: 1h30s}
  elastic: {phase: Completed, maxRestarts: 0}
