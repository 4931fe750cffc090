description: A gang takes the one model that holds it, so the other stays whole.
nodes:
  - {name: a, count: 1, gpus: 8, gpuModel: A100}
  - {name: b, count: 2, gpus: 8, gpuModel: H100}
jobs:
  - {name: gang, duration: 5h, replicas: 2, gpus: 8}
  - {name: picky, submit: 1m, duration: 1h, gpus: 8, gpuModel: A100}
expect:
  picky: {phase: Completed, startsAfter: 1m, startsBy: 1m30s}
