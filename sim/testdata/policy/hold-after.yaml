description: Nothing is held before the set wait.
scheduler:
  actions: enqueue, allocate, backfill, gpuqueue-evict
  tiers:
    - plugins: [{name: predicates}, {name: gpuqueue, arguments: {holdAfter: 2h}}, {name: priority}, {name: gang}]
nodes:
  - {name: gpu, count: 2, gpus: 8}
jobs:
  - {name: running, duration: 5h, gpus: 8, timeLimit: 5h}
  - {name: gang, submit: 1m, duration: 1h, replicas: 2, gpus: 8}
  - {name: long, submit: 1h, duration: 10h, gpus: 8, timeLimit: 10h}
expect:
  long: {phase: Completed, startsAfter: 1h, startsBy: 1h30s}
