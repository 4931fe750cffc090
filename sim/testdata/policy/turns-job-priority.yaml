description: Inside a queue, a job of higher priority goes first.
nodes:
  - {name: gpu, count: 1, gpus: 8}
priorityClasses: {high: 1000, medium: 100}
jobs:
  - {name: first, duration: 2h, gpus: 8, priorityClass: high}
  - {name: early, submit: 1m, duration: 1h, gpus: 8}
  - {name: late, submit: 1h, duration: 1h, gpus: 8, priorityClass: high}
expect:
  late: {phase: Completed, startsAfter: 2h, startsBy: 2h30s}
  early: {phase: Completed, startsAfter: 3h, startsBy: 3h30s}
  first: {phase: Completed, maxRestarts: 0}
