description: One node, which prod uses for the first hour and takes back for the fourth.
nodes:
  - {name: h100, gpus: 8, gpuModel: H100}
queues:
  - {name: prod, deserved: {nvidia.com/gpu: 8}}
jobs:
  - {name: early, queue: prod, duration: 1h, gpus: 8}
  - {name: late, queue: prod, submit: 3h, duration: 1h, gpus: 8}
