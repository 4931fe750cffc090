description: A gang gets its turn where a sibling's stream keeps their parent's limit full.
nodes:
  - {name: gpu, count: 4, gpus: 8}
queues:
  - {name: dept, capability: {nvidia.com/gpu: 16}}
  - {name: a, parent: dept}
  - {name: b, parent: dept}
jobs:
  - {name: small, queue: b, duration: 1h, gpus: 2, count: 200, every: 10m}
  - {name: gang, queue: a, submit: 1h5m, duration: 1h, replicas: 2, gpus: 8}
expect:
  gang: {phase: Completed, startsBy: 6h30m}
