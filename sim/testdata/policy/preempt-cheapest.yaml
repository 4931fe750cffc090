description: Of the jobs of lower priority, those that lose least go.
nodes:
  - {name: gpu, count: 2, gpus: 8}
priorityClasses: {high: 1000, medium: 100}
jobs:
  - {name: old, duration: 10h, gpus: 8}
  - {name: young, submit: 1h, duration: 10h, gpus: 4, count: 2}
  - {name: urgent, submit: 2h, duration: 1h, gpus: 8, priorityClass: high}
expect:
  urgent: {phase: Completed, startsAfter: 2h, startsBy: 2h30s}
  old: {phase: Completed, maxRestarts: 0}
