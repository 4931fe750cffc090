description: A job that needs a whole node's CPU gets its turn.
nodes:
  - {name: gpu, count: 1, gpus: 8, cpu: 64}
jobs:
  - {name: small, duration: 1h, gpus: 0, cpu: 8, count: 200, every: 10m}
  - {name: big, submit: 1h5m, duration: 1h, gpus: 8, cpu: 64}
expect:
  big: {phase: Completed, startsBy: 6h30m}
