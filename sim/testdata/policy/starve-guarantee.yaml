description: A gang gets its turn where a stream keeps full what another queue's guarantee leaves.
nodes:
  - {name: gpu, count: 3, gpus: 8}
queues:
  - {name: a}
  - {name: b, deserved: {nvidia.com/gpu: 8}, guarantee: {resource: {nvidia.com/gpu: 8}}}
jobs:
  - {name: small, queue: a, duration: 1h, gpus: 2, count: 200, every: 10m}
  - {name: gang, queue: a, submit: 1h5m, duration: 1h, replicas: 2, gpus: 8}
expect:
  gang: {phase: Completed, startsBy: 6h30m}
