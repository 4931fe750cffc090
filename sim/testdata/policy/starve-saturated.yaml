description: A gang gets its turn behind a stream that overloads the cluster.
nodes:
  - {name: gpu, count: 4, gpus: 8}
jobs:
  - {name: small, duration: 50m, gpus: 2, count: 900, every: 3m}
  - {name: gang, submit: 1h, duration: 1h, replicas: 4, gpus: 8}
expect:
  gang: {phase: Completed, startsBy: 6h30m, maxRestarts: 0}
