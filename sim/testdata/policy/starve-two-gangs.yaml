description: Two gangs both get their turn.
nodes:
  - {name: gpu, count: 2, gpus: 8}
jobs:
  - {name: small, duration: 1h, gpus: 1, count: 300, every: 10m}
  - {name: first, submit: 1h5m, duration: 1h, replicas: 2, gpus: 8}
  - {name: second, submit: 1h6m, duration: 1h, replicas: 4, gpus: 4}
expect:
  first: {phase: Completed, startsBy: 8h}
  second: {phase: Completed, startsBy: 8h}
