description: Spare pods do not take what is held.
nodes:
  - {name: gpu, count: 2, gpus: 8}
jobs:
  - {name: elastic, duration: 1h, replicas: 4, gpus: 2, minAvailable: 1, count: 200, every: 15m}
  - {name: gang, submit: 1h5m, duration: 1h, replicas: 2, gpus: 8}
expect:
  gang: {phase: Completed, startsBy: 6h30m}
