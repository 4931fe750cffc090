description: In observe mode the plugin limits and evicts nothing.
scheduler:
  actions: enqueue, allocate, backfill, gpuqueue-evict
  tiers:
    - plugins: [{name: predicates}, {name: gpuqueue, arguments: {mode: observe}}, {name: priority}, {name: gang}]
nodes:
  - {name: gpu, count: 2, gpus: 8}
queues:
  - {name: a, capability: {nvidia.com/gpu: 8}}
priorityClasses: {high: 1000, medium: 100}
jobs:
  - {name: low, queue: a, duration: 10h, gpus: 8, count: 2}
  - {name: urgent, queue: a, submit: 2h, duration: 1h, gpus: 8, priorityClass: high}
expect:
  low-0: {phase: Completed, maxRestarts: 0}
  low-1: {phase: Completed, startsBy: 30s, maxRestarts: 0}
  urgent: {phase: Completed, startsAfter: 10h, startsBy: 10h30s}
