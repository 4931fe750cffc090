description: A gang gets back two failed nodes that return a little apart.
nodes: [{name: n, count: 4, gpus: 8}]
jobs:
  - {name: gang, gpus: 8, duration: 4h, replicas: 4}
  - {name: other, gpus: 8, duration: 1d6h, submit: 30m}
expect: {gang: {phase: Completed}}
events: [{at: 1h, fail: [n-0], for: 3m}, {at: 1h, fail: [n-1], for: 3m10s}]
until: 12h
