# Idle GPUs are lent. When their owner comes back, the borrower that loses least work is evicted, and no other.
description: A queue takes back what it deserves, at the least cost.
nodes:
  - {name: h100, count: 3, gpus: 8, gpuModel: H100}
queues:
  - {name: research, deserved: {nvidia.com/gpu: 8}}
  - {name: product, deserved: {nvidia.com/gpu: 16}}
jobs:
  - {name: long-running, queue: research, duration: 12h, replicas: 2, gpus: 8}
  - {name: just-begun, queue: research, submit: 3h, duration: 6h, gpus: 8, terminationGrace: 30s}
  - {name: release, queue: product, submit: 4h, duration: 2h, gpus: 8}
expect:
  release: {startsBy: 4h1m}
  long-running: {phase: Completed, maxRestarts: 0}
  just-begun: {phase: Completed, maxRestarts: 1}
