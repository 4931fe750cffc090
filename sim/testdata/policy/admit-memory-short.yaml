description: A job whose memory fits no node holds no quota.
nodes:
  - {name: gpu, count: 2, gpus: 8, memory: 256Gi}
queues:
  - {name: a, capability: {nvidia.com/gpu: 8}}
jobs:
  - {name: hungry, queue: a, duration: 1h, gpus: 8, memory: 300Gi}
  - {name: modest, queue: a, submit: 5m, duration: 1h, gpus: 8}
expect:
  hungry: {phase: Pending}
  modest: {phase: Completed, startsAfter: 5m, startsBy: 5m30s}
