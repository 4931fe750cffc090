description: A hold outlives five minutes without one of its nodes.
nodes: [{name: n, count: 3, gpus: 8}]
events: [{at: 1h, fail: [n-2], for: 5m}]
jobs:
  - {name: r, duration: 4h, gpus: 8, timeLimit: 4h}
  - {name: gang, duration: 1h, submit: 1m, replicas: 3, gpus: 8, timeLimit: 1h}
  - {name: other, duration: 30h, submit: 20m, gpus: 8, count: 1, timeLimit: 30h}
expect: {gang: {startsBy: 4h5m}}
