description: The operator sets how much a hold may idle.
scheduler:
  actions: enqueue, allocate, backfill, gpuqueue-evict
  tiers:
    - plugins: [{name: predicates}, {name: gpuqueue, arguments: {holdLimit: 30m}}, {name: priority}, {name: gang}]
nodes:
  - {name: gpu, count: 2, gpus: 8}
jobs:
  - {name: notebook, duration: 30d, gpus: 1}
  - {name: gang, submit: 1m, duration: 1h, replicas: 2, gpus: 8}
  - {name: work, submit: 5h, duration: 3d, gpus: 8, timeLimit: 40d}
expect:
  work: {phase: Completed, startsBy: 7h}
