description: A parent's limit on a model binds its children together.
nodes:
  - {name: fast, count: 2, gpus: 8, gpuModel: H100}
  - {name: slow, count: 1, gpus: 8, gpuModel: L4}
queues:
  - {name: dept, annotations: {gpuqueue.io/capability: 'H100=8'}}
  - {name: a, parent: dept}
  - {name: b, parent: dept}
jobs:
  - {name: first, queue: a, duration: 2h, gpus: 8, gpuModel: H100}
  - {name: second, queue: b, submit: 1m, duration: 1h, gpus: 8, gpuModel: H100}
  - {name: cheap, queue: b, submit: 2m, duration: 1h, gpus: 8}
expect:
  second: {phase: Completed, startsAfter: 2h, startsBy: 2h30s}
  cheap: {phase: Completed, startsAfter: 2m, startsBy: 2m30s}
