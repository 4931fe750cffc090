description: A gang gets its turn behind jobs of three hours that declare their limits.
nodes:
  - {name: gpu, count: 4, gpus: 8}
jobs:
  - {name: small, duration: 3h, gpus: 4, count: 120, every: 25m, timeLimit: 4h}
  - {name: gang, submit: 3h5m, duration: 1h, replicas: 3, gpus: 8}
expect:
  gang: {phase: Completed, startsBy: 10h30m}
