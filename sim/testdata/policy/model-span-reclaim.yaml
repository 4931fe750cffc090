description: A gang reclaims each of the models that its queue is owed.
nodes:
  - {name: a, count: 1, gpus: 8, gpuModel: A100}
  - {name: b, count: 1, gpus: 8, gpuModel: H100}
queues:
  - {name: a, annotations: {gpuqueue.io/deserved: 'A100=8,H100=8'}}
  - {name: b, deserved: {nvidia.com/gpu: 0}}
jobs:
  - {name: borrower, queue: b, duration: 10h, gpus: 8, count: 2}
  - {name: gang, queue: a, submit: 2h, duration: 1h, replicas: 2, gpus: 8}
expect:
  gang: {phase: Completed, startsAfter: 2h, startsBy: 2h30s}
