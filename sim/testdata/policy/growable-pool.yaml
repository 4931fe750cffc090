description: A job for a pool that can grow waits for its nodes under its queue's limit.
scheduler:
  actions: enqueue, allocate, backfill, gpuqueue-evict
  tiers:
    - plugins: [{name: predicates}, {name: gpuqueue, arguments: {growablePools: [H100]}}, {name: priority}, {name: gang}]
nodes:
  - {name: fast, count: 0, gpus: 8, gpuModel: H100}
  - {name: slow, count: 1, gpus: 8, gpuModel: L4}
queues:
  - {name: a, capability: {nvidia.com/gpu: 16}}
events:
  - {at: 20m, add: fast, count: 2}
jobs:
  - {name: gang, queue: a, duration: 1h, replicas: 2, gpus: 8, gpuModel: H100}
  - {name: cheap, queue: a, submit: 1m, duration: 1h, gpus: 8, gpuModel: L4}
expect:
  gang: {phase: Completed, startsAfter: 20m, startsBy: 20m30s}
  cheap: {phase: Completed, startsAfter: 1h20m}
