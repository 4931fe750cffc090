description: Evictions keep to their hourly limit.
scheduler:
  actions: enqueue, allocate, backfill, gpuqueue-evict
  tiers:
    - plugins: [{name: predicates}, {name: gpuqueue, arguments: {evictionsPerHour: 1}}, {name: priority}, {name: gang}]
nodes:
  - {name: gpu, count: 2, gpus: 8}
priorityClasses: {high: 1000, medium: 100}
jobs:
  - {name: low, duration: 10h, gpus: 8, count: 2}
  - {name: urgent, submit: 2h, duration: 5h, gpus: 8, count: 2, priorityClass: high}
expect:
  urgent-0: {phase: Completed, startsAfter: 2h, startsBy: 2h30s}
  urgent-1: {phase: Completed, startsAfter: 3h, startsBy: 3h30s}
