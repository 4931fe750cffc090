description: By default nobody is moved.
nodes:
  - {name: gpu, count: 2, gpus: 8}
jobs:
  - {name: left, duration: 10h, gpus: 4}
  - {name: filler, submit: 1m, duration: 1h, gpus: 4}
  - {name: right, submit: 2m, duration: 10h, gpus: 4}
  - {name: whole, submit: 2h, duration: 1h, gpus: 8}
expect:
  left: {phase: Completed, maxRestarts: 0}
  right: {phase: Completed, maxRestarts: 0}
  whole: {phase: Completed, startsAfter: 10h, startsBy: 10h30s}
