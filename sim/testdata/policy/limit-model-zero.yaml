description: A limit of none keeps a queue off a model.
nodes:
  - {name: fast, count: 1, gpus: 8, gpuModel: H100}
  - {name: slow, count: 1, gpus: 8, gpuModel: L4}
queues:
  - {name: a, annotations: {gpuqueue.io/capability: 'H100=0'}}
jobs:
  - {name: any, queue: a, duration: 2h, gpus: 8, count: 2}
  - {name: fast, queue: a, duration: 1h, gpus: 1, gpuModel: H100}
expect:
  any-0: {phase: Completed, startsBy: 30s}
  any-1: {phase: Completed, startsAfter: 2h, startsBy: 2h30s}
  fast: {phase: Pending}
