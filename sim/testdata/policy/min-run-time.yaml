description: A job is safe until it has run for the minimum time.
scheduler:
  actions: enqueue, allocate, backfill, gpuqueue-evict
  tiers:
    - plugins: [{name: predicates}, {name: gpuqueue, arguments: {minRunTime: 25m}}, {name: priority}, {name: gang}]
nodes:
  - {name: gpu, count: 1, gpus: 8}
priorityClasses: {high: 1000, medium: 100}
jobs:
  - {name: low, duration: 10h, gpus: 8}
  - {name: urgent, submit: 1m, duration: 1h, gpus: 8, priorityClass: high}
expect:
  urgent: {phase: Completed, startsAfter: 25m, startsBy: 25m30s}
