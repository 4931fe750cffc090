description: Research borrows the idle node, and gives it back when prod needs it.
nodes:
  - {name: h100, count: 2, gpus: 8, gpuModel: H100}
queues:
  - {name: prod, deserved: {nvidia.com/gpu: 8}}
  - {name: research, deserved: {nvidia.com/gpu: 8}}
jobs:
  - {name: pretrain, queue: research, duration: 6h, gpus: 8}
  - {name: sweep, queue: research, submit: 10m, duration: 3h, gpus: 8}
  - {name: release, queue: prod, submit: 1h, duration: 2h, gpus: 8}
  - {name: too-wide, queue: research, submit: 2h, duration: 1h, gpus: 16}
expect:
  release: {phase: Completed, startsBy: 1h5m}
