description: A gang gets its turn behind jobs of ten minutes.
nodes:
  - {name: gpu, count: 2, gpus: 8}
jobs:
  - {name: small, duration: 10m, gpus: 4, count: 900, every: 3m}
  - {name: gang, submit: 1h5m, duration: 1h, replicas: 2, gpus: 8}
expect:
  gang: {phase: Completed, startsBy: 5h30m}
