description: No more jobs are moved than maxMoves allows.
scheduler:
  actions: enqueue, allocate, backfill, gpuqueue-evict
  tiers:
    - plugins: [{name: predicates}, {name: gpuqueue, arguments: {maxMoves: 1}}, {name: priority}, {name: gang}]
nodes:
  - {name: gpu, count: 2, gpus: 8}
jobs:
  - {name: left, duration: 10h, gpus: 2, count: 2}
  - {name: filler, submit: 1m, duration: 1h, gpus: 4}
  - {name: right, submit: 2m, duration: 10h, gpus: 2, count: 2}
  - {name: whole, submit: 2h, duration: 1h, gpus: 8}
expect:
  left-0: {phase: Completed, maxRestarts: 0}
  left-1: {phase: Completed, maxRestarts: 0}
  right-0: {phase: Completed, maxRestarts: 0}
  right-1: {phase: Completed, maxRestarts: 0}
  whole: {phase: Completed, startsAfter: 10h}
