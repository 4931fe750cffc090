description: A job for a pool that has no nodes yet gets its pods, which an autoscaler needs to see, but only within its queue's limit.
nodes:
  - {name: l4, count: 1, gpus: 8, gpuModel: L4}
  - {name: h100, count: 0, gpus: 8, gpuModel: H100}
queues:
  - {name: research, capability: {nvidia.com/gpu: 8}}
jobs:
  - {name: grows, queue: research, submit: 0, duration: 1h, gpus: 8, gpuModel: H100}
  - {name: over-limit, queue: research, submit: 1m, duration: 1h, gpus: 8, gpuModel: H100}
until: 2m
