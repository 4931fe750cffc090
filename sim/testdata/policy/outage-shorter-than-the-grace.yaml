description: A gang keeps a failed node that is back before its old pods have gone.
nodes: [{name: n, count: 2, gpus: 8}]
jobs:
  - {name: gang, gpus: 8, duration: 4h, replicas: 2, terminationGrace: 30s}
  - {name: other, gpus: 8, duration: 1d6h, submit: 30m}
expect: {gang: {phase: Completed}}
events: [{at: 1h, fail: [n-1], for: 20s}]
until: 12h
