# A job that cannot be placed holds no quota. Under `--scheduler default`, `too-wide` is admitted on the sum of its
# GPUs, takes the whole of the queue's limit, and `fits` never starts.
description: A gang that fits no nodes does not block its queue.
nodes:
  - {name: l4, count: 4, gpus: 4, gpuModel: L4}
queues:
  - {name: vision, capability: {nvidia.com/gpu: 16}}
jobs:
  - {name: too-wide, queue: vision, duration: 2h, replicas: 2, gpus: 8}
  - {name: fits, queue: vision, submit: 1m, duration: 2h, replicas: 4, gpus: 4}
expect:
  too-wide: {phase: Pending}
  fits: {phase: Completed, startsBy: 1m5s}
