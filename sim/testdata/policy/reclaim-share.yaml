description: With reclaimShare a queue takes its weighted share, and no more.
scheduler:
  actions: enqueue, allocate, backfill, gpuqueue-evict
  tiers:
    - plugins: [{name: predicates}, {name: gpuqueue, arguments: {reclaimShare: true}}, {name: priority}, {name: gang}]
nodes:
  - {name: gpu, count: 2, gpus: 8}
queues:
  - {name: a}
  - {name: b}
jobs:
  - {name: old, queue: b, duration: 10h, gpus: 8}
  - {name: young, queue: b, submit: 30m, duration: 10h, gpus: 8}
  - {name: claimant, queue: a, submit: 2h, duration: 1h, gpus: 8, count: 2}
expect:
  claimant-0: {phase: Completed, startsAfter: 2h, startsBy: 2h30s}
  claimant-1: {phase: Completed, startsAfter: 3h}
  old: {phase: Completed, maxRestarts: 0}
