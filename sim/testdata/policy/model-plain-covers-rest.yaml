description: The plain figure covers the models that a queue does not name.
nodes:
  - {name: fast, count: 1, gpus: 8, gpuModel: H100}
  - {name: slow, count: 2, gpus: 8, gpuModel: L4}
queues:
  - {name: a, deserved: {nvidia.com/gpu: 8}, annotations: {gpuqueue.io/deserved: 'H100=8'}}
  - {name: b, deserved: {nvidia.com/gpu: 8}}
jobs:
  - {name: fast, queue: a, duration: 10h, gpus: 8, gpuModel: H100}
  - {name: old, queue: b, duration: 10h, gpus: 8, gpuModel: L4}
  - {name: young, queue: b, submit: 30m, duration: 10h, gpus: 8, gpuModel: L4}
  - {name: claimant, queue: a, submit: 2h, duration: 1h, gpus: 8, gpuModel: L4}
expect:
  claimant: {phase: Completed, startsAfter: 2h, startsBy: 2h30s}
  old: {phase: Completed, maxRestarts: 0}
  fast: {phase: Completed, maxRestarts: 0}
