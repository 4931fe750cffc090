description: A job that could not be evicted is not lent held nodes.
scheduler:
  actions: enqueue, allocate, backfill, gpuqueue-evict
  tiers:
    - plugins: [{name: predicates}, {name: gpuqueue, arguments: {evictBorrowers: true}}, {name: priority}, {name: gang}]
nodes:
  - {name: gpu, count: 2, gpus: 8}
jobs:
  - {name: running, duration: 10h, gpus: 8, timeLimit: 10h}
  - {name: gang, submit: 1m, duration: 1h, replicas: 2, gpus: 8}
  - {name: safe, submit: 6h, duration: 20h, gpus: 8, timeLimit: 20h, annotations: {volcano.sh/preemptable: 'false'}}
expect:
  safe: {phase: Completed, startsAfter: 11h, maxRestarts: 0}
  gang: {phase: Completed, startsAfter: 10h, startsBy: 10h30s}
