description: A gang that no one model can hold spans two.
nodes:
  - {name: a, count: 1, gpus: 8, gpuModel: A100}
  - {name: b, count: 1, gpus: 8, gpuModel: H100}
jobs:
  - {name: gang, duration: 1h, replicas: 2, gpus: 8}
expect:
  gang: {phase: Completed, startsBy: 30s}
