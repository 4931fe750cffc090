description: A job that takes either model reclaims the one that its queue is owed, though the other is cheaper.
nodes:
  - {name: fast, count: 1, gpus: 8, gpuModel: H100}
  - {name: slow, count: 1, gpus: 8, gpuModel: L4}
queues:
  - {name: a, annotations: {gpuqueue.io/deserved: 'H100=0,L4=8'}}
  - {name: b, deserved: {nvidia.com/gpu: 0}}
jobs:
  - {name: slow, queue: b, duration: 10h, gpus: 8, gpuModel: L4}
  - {name: fast, queue: b, submit: 1h, duration: 10h, gpus: 8, gpuModel: H100}
  - {name: claimant, queue: a, submit: 2h, duration: 1h, gpus: 8, gpuModel: H100|L4}
expect:
  claimant: {phase: Completed, startsAfter: 2h, startsBy: 2h30s}
  fast: {phase: Completed, maxRestarts: 0}
