scheduler:
  actions: enqueue, allocate
  tiers:
    - plugins: [{name: shortest}, {name: gang}, {name: predicates}]
nodes:
  - {name: gpu, gpus: 8}
jobs:
  - {name: a-long, gpus: 8, duration: 3h, timeLimit: 4h}
  - {name: b-short, gpus: 8, duration: 10m, timeLimit: 15m}
