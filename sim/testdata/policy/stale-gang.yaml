description: A gang that cannot be made whole gives its GPUs back.
scheduler:
  actions: enqueue, allocate, backfill, gpuqueue-evict
  tiers:
    - plugins: [{name: predicates}, {name: gpuqueue, arguments: {staleAfter: 15m}}, {name: priority}, {name: gang}]
nodes:
  - {name: gpu, count: 2, gpus: 8}
events:
  - {at: 1h, fail: gpu-1, for: 10h}
jobs:
  - {name: gang, duration: 5h, replicas: 2, gpus: 8, onEviction: replacePods}
  - {name: next, submit: 1h1m, duration: 1h, gpus: 8}
expect:
  next: {phase: Completed, startsAfter: 1h15m, startsBy: 1h15m30s}
  gang: {phase: Completed}
