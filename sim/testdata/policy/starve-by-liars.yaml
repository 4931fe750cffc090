description: Jobs that overrun their limits stop being lent held nodes.
nodes:
  - {name: gpu, count: 2, gpus: 8}
jobs:
  - {name: liar, duration: 2h, gpus: 2, timeLimit: 10m, user: liar, count: 200, every: 20m}
  - {name: gang, submit: 1h5m, duration: 1h, replicas: 2, gpus: 8}
expect:
  gang: {phase: Completed, startsBy: 9h30m}
