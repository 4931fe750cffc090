description: A gang that is large only by its pod slots gets its turn.
nodes: [{name: n, count: 1, gpus: 8, pods: 8}]
jobs:
  - {name: small, duration: 1h, gpus: 1, count: 192, every: 9m22s}
  - {name: big, duration: 1h, submit: 2h, replicas: 7}
expect: {big: {startsBy: 7h20m}}
