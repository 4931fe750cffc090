# Inside a queue, a higher priority evicts a lower one. Spare pods go first, since their job runs on without them.
description: An urgent job takes an elastic job's spare pods, and nobody restarts.
nodes:
  - {name: a100, count: 4, gpus: 8, gpuModel: A100}
priorityClasses: {urgent: 1000}
jobs:
  - {name: elastic, duration: 10h, replicas: 3, minAvailable: 1, gpus: 8}
  - {name: rigid, submit: 10m, duration: 10h, gpus: 8}
  - {name: hotfix, submit: 2h, duration: 1h, replicas: 2, gpus: 8, priorityClass: urgent}
expect:
  hotfix: {startsBy: 2h5s}
  elastic: {phase: Completed, maxRestarts: 0}
  rigid: {phase: Completed, maxRestarts: 0}
