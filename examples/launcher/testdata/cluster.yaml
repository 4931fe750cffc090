description: Research may borrow both nodes, but prod takes its own back for the third hour.
nodes:
  - {name: h100, count: 2, gpus: 8, gpuModel: H100}
queues:
  - {name: research, deserved: {nvidia.com/gpu: 8}}
  - {name: prod, deserved: {nvidia.com/gpu: 8}}
jobs:
  - {name: evaluate, queue: prod, submit: 2h, duration: 1h, gpus: 8}
