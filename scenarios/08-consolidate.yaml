# When the short jobs end, 8 GPUs are free, 4 on each node. With maxMoves, the younger job moves in beside the older.
description: Moving one small job makes room for a large one.
scheduler:
  actions: enqueue, allocate, backfill, gpuqueue-evict
  tiers:
    - plugins: [{name: predicates}, {name: gpuqueue, arguments: {maxMoves: 2}}, {name: priority}, {name: gang}]
nodes:
  - {name: h100, count: 2, gpus: 8, gpuModel: H100}
jobs:
  - {name: older, duration: 1d, gpus: 4}
  - {name: short-1, submit: 1m, duration: 1h, gpus: 4}
  - {name: younger, submit: 30m, duration: 1d, gpus: 4}
  - {name: short-2, submit: 31m, duration: 1h, gpus: 4}
  - {name: whole-node, submit: 2h, duration: 3h, gpus: 8}
expect:
  whole-node: {startsBy: 2h5s}
  older: {maxRestarts: 0}
  younger: {phase: Completed, maxRestarts: 1}
