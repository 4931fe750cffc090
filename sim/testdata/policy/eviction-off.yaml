description: A rate of none turns evictions off.
scheduler:
  actions: enqueue, allocate, backfill, gpuqueue-evict
  tiers:
    - plugins: [{name: predicates}, {name: gpuqueue, arguments: {evictionsPerHour: 0}}, {name: priority}, {name: gang}]
nodes:
  - {name: gpu, count: 1, gpus: 8}
priorityClasses: {high: 1000, medium: 100}
jobs:
  - {name: low, duration: 10h, gpus: 8}
  - {name: urgent, submit: 2h, duration: 1h, gpus: 8, priorityClass: high}
expect:
  low: {phase: Completed, maxRestarts: 0}
  urgent: {phase: Completed, startsAfter: 10h, startsBy: 10h30s}
