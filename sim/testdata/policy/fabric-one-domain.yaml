description: A gang, and its spare pods, stay in one domain.
scheduler:
  actions: enqueue, allocate, backfill, gpuqueue-evict
  tiers:
    - plugins: [{name: predicates}, {name: gpuqueue, arguments: {fabricLabel: island}}, {name: priority}, {name: gang}]
nodes:
  - {name: a, count: 1, gpus: 8, labels: {island: a}}
  - {name: b, count: 3, gpus: 8, labels: {island: b}}
jobs:
  - {name: gang, duration: 5h, replicas: 3, gpus: 8, minAvailable: 2}
  - {name: picky, submit: 1m, duration: 1h, gpus: 8, nodeSelector: {island: a}}
expect:
  picky: {phase: Completed, startsAfter: 1m, startsBy: 1m30s}
