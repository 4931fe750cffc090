description: Of two priorities below its own, a job takes the one that loses less.
nodes:
  - {name: gpu, count: 2, gpus: 8}
priorityClasses: {high: 1000, medium: 100}
jobs:
  - {name: medium, duration: 10h, gpus: 8, priorityClass: medium}
  - {name: low, submit: 1h, duration: 10h, gpus: 8}
  - {name: urgent, submit: 2h, duration: 1h, gpus: 8, priorityClass: high}
expect:
  urgent: {phase: Completed, startsAfter: 2h, startsBy: 2h30s}
  medium: {phase: Completed, maxRestarts: 0}
  low: {phase: Completed, maxRestarts: 1}
