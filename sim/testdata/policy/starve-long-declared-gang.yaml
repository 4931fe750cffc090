description: A gang that declares a long run gets its turn behind a stream of short jobs.
nodes: [{name: n, count: 2, gpus: 8}]
jobs:
  - {name: small, duration: 45m, count: 288, every: 10m, gpus: 2}
  - {name: gang, duration: 8h, submit: 1h5m, replicas: 2, gpus: 8, timeLimit: 8h}
expect: {gang: {startsBy: 6h}}
