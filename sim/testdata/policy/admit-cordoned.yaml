description: A gang that needs a cordoned node holds no quota, and starts when the node is back.
nodes:
  - {name: gpu, count: 2, gpus: 8}
queues:
  - {name: a, capability: {nvidia.com/gpu: 16}}
events:
  - {at: 0, drain: gpu-1, for: 10h}
jobs:
  - {name: gang, queue: a, submit: 1m, duration: 1h, replicas: 2, gpus: 8}
  - {name: single, queue: a, submit: 5m, duration: 1h, gpus: 8}
expect:
  single: {phase: Completed, startsAfter: 5m, startsBy: 5m30s}
  gang: {phase: Completed, startsAfter: 10h, startsBy: 10h30s}
