description: A gang gets its turn though an older one waits for a node that never drains.
nodes:
  - {name: gpu, count: 3, gpus: 8}
jobs:
  - {name: service, duration: 20d, gpus: 1}
  - {name: stuck, submit: 1m, duration: 1h, replicas: 3, gpus: 8}
  - {name: small, submit: 2m, duration: 1h, gpus: 2, count: 300, every: 10m}
  - {name: gang, submit: 1h5m, duration: 1h, replicas: 2, gpus: 8}
expect:
  gang: {phase: Completed, startsBy: 1d}
