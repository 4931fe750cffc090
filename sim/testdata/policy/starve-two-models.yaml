description: Gangs on two models get their turns side by side.
nodes:
  - {name: fast, count: 2, gpus: 8, gpuModel: H100}
  - {name: slow, count: 2, gpus: 8, gpuModel: L4}
jobs:
  - {name: small-fast, duration: 1h, gpus: 2, count: 200, every: 10m, gpuModel: H100}
  - {name: small-slow, duration: 1h, gpus: 2, count: 200, every: 10m, gpuModel: L4}
  - {name: fast, submit: 1h5m, duration: 10h, replicas: 2, gpus: 8, gpuModel: H100}
  - {name: slow, submit: 1h6m, duration: 10h, replicas: 2, gpus: 8, gpuModel: L4}
expect:
  fast: {phase: Completed, startsBy: 6h30m}
  slow: {phase: Completed, startsBy: 6h30m}
