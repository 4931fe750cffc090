description: Two queues that have their GPUs, and are each over in another resource, do not evict each other.
nodes: [{name: n, count: 3, gpus: 8, cpu: 64, memory: 512Gi}]
queues:
  - {name: a, deserved: {nvidia.com/gpu: 8, cpu: 64, memory: 256Gi}}
  - {name: b, deserved: {nvidia.com/gpu: 8, cpu: 32, memory: 512Gi}}
  - {name: c, reclaimable: false}
jobs:
  - {name: c, queue: c, gpus: 8, replicas: 2, duration: 100h}
  - {name: a, queue: a, submit: 1m, gpus: 8, cpu: 48, memory: 400Gi, duration: 3h}
  - {name: b, queue: b, submit: 2m, gpus: 8, cpu: 48, memory: 400Gi, duration: 3h}
until: 48h
expect: {a: {phase: Completed, maxRestarts: 0}, b: {phase: Completed, maxRestarts: 0}}
