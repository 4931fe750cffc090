description: A gang gets its turn where a stream keeps a model's limit full.
nodes:
  - {name: fast, count: 4, gpus: 8, gpuModel: H100}
queues:
  - {name: a, annotations: {gpuqueue.io/capability: 'H100=16'}}
jobs:
  - {name: small, queue: a, duration: 1h, gpus: 2, count: 200, every: 10m}
  - {name: gang, queue: a, submit: 1h5m, duration: 1h, replicas: 2, gpus: 8}
expect:
  gang: {phase: Completed, startsBy: 6h30m}
