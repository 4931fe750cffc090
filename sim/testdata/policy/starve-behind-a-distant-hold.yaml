description: A gang that must wait for a long run does not cost a smaller gang its turn.
nodes: [{name: n, count: 4, gpus: 8}]
jobs:
  - {name: long, duration: 72h, gpus: 8, user: a}
  - {name: small, duration: 1h, gpus: 4, count: 204, every: 11m45s, user: b}
  - {name: huge, duration: 1h, submit: 30m, gpus: 8, replicas: 4, user: c}
  - {name: gang, duration: 1h, submit: 2h, gpus: 8, replicas: 3, user: d}
expect: {gang: {startsBy: 7h20m}}
