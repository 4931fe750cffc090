description: A gang that no domain holds still starts.
scheduler:
  actions: enqueue, allocate, backfill, gpuqueue-evict
  tiers:
    - plugins: [{name: predicates}, {name: gpuqueue, arguments: {fabricLabel: island}}, {name: priority}, {name: gang}]
nodes:
  - {name: a, count: 1, gpus: 8, labels: {island: a}}
  - {name: b, count: 1, gpus: 8, labels: {island: b}}
jobs:
  - {name: gang, duration: 1h, replicas: 2, gpus: 8}
expect:
  gang: {phase: Completed, startsBy: 30s}
