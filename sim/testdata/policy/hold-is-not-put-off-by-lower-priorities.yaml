description: Loans to short jobs of lower priority do not put off a hold.
nodes: [{name: n, count: 3, gpus: 8}]
priorityClasses: {low: 10, high: 1000}
jobs:
  - {name: lo, duration: 10m, gpus: 2, count: 300, every: 1m11s, priorityClass: low, timeLimit: 15m}
  - {name: hi, duration: 1h, priorityClass: high, neverPreempts: true, submit: 1h20m, replicas: 3, gpus: 8, timeLimit: 1h30m}
expect: {hi: {startsBy: 1h45m}}
