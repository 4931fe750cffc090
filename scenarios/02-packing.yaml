# Small jobs fill one node before they touch the next, and jobs with no GPUs keep off GPU nodes. So three whole nodes
# are free when the gang arrives.
description: Packing keeps whole nodes free.
nodes:
  - {name: h100, count: 4, gpus: 8, gpuModel: H100, cpu: 96}
  - {name: cpu, cpu: 64}
jobs:
  - {name: tokenize, duration: 8h, cpu: 48}
  - {name: notebook, count: 4, every: 5m, duration: 8h, gpus: 2, cpu: 8}
  - {name: pretrain, submit: 1h, duration: 4h, replicas: 3, gpus: 8, cpu: 90}
expect:
  pretrain: {phase: Completed, startsBy: 1h5s}
