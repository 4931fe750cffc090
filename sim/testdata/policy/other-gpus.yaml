description: Another maker's GPUs and label make pools too.
scheduler:
  actions: enqueue, allocate, backfill, gpuqueue-evict
  tiers:
    - plugins: [{name: predicates}, {name: gpuqueue, arguments: {gpuResources: [amd.com/gpu], modelLabel: accelerator}}, {name: priority}, {name: gang}]
nodes:
  - {name: new, count: 2, gpus: 8, gpuModel: MI300}
queues:
  - {name: a, annotations: {gpuqueue.io/capability: 'MI300=8'}}
jobs:
  - {name: job, queue: a, duration: 2h, count: 2, gpus: 8}
expect:
  job-0: {phase: Completed, startsBy: 30s}
  job-1: {phase: Completed, startsAfter: 2h, startsBy: 2h30s}
