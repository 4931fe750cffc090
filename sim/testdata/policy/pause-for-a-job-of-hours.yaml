description: A job at least five times shorter pauses a long one.
nodes: [{name: n, count: 1, gpus: 8}]
jobs:
  - {name: long, gpus: 8, duration: 14d, timeLimit: 14d, checkpoint: 30m, pausable: true}
  - {name: short, gpus: 8, duration: 8h, submit: 2h10m, timeLimit: 8h}
expect: {short: {startsBy: 3h5m}}
