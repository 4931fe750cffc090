description: Brief jobs that use under a sixth of the node do not double a pausable job.
nodes: [{name: n, count: 1, gpus: 8}]
jobs:
  - {name: long, gpus: 8, duration: 20h, timeLimit: 20h, checkpoint: 2h, pausable: true, startupDelay: 5m}
  - {name: short, gpus: 1, duration: 5m, submit: 20m, timeLimit: 5m, count: 46, every: 2h10m}
expect: {long: {phase: Completed}}
until: 1d12h
x-judge: {finishes: {long: [20h, 1d12h]}}
