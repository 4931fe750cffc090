description: Nobody is moved who has nowhere to go.
scheduler:
  actions: enqueue, allocate, backfill, gpuqueue-evict
  tiers:
    - plugins: [{name: predicates}, {name: gpuqueue, arguments: {maxMoves: 2}}, {name: priority}, {name: gang}]
nodes:
  - {name: a, count: 1, gpus: 8, labels: {zone: a}}
  - {name: b, count: 1, gpus: 8, labels: {zone: b}}
jobs:
  - {name: left, duration: 10h, gpus: 4, nodeSelector: {zone: a}}
  - {name: right, duration: 10h, gpus: 4, nodeSelector: {zone: b}}
  - {name: whole, submit: 2h, duration: 1h, gpus: 8}
expect:
  left: {phase: Completed, maxRestarts: 0}
  right: {phase: Completed, maxRestarts: 0}
  whole: {phase: Completed, startsAfter: 10h, startsBy: 10h30s}
