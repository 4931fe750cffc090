description: Spare pods join the model that the job is on.
nodes:
  - {name: a, count: 1, gpus: 8, gpuModel: A100}
  - {name: b, count: 3, gpus: 8, gpuModel: H100}
jobs:
  - {name: elastic, duration: 5h, replicas: 3, gpus: 8, minAvailable: 2}
  - {name: picky, submit: 1m, duration: 1h, gpus: 8, gpuModel: A100}
expect:
  picky: {phase: Completed, startsAfter: 1m, startsBy: 1m30s}
