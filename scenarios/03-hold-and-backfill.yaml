# The idle node is held for the gang. It is lent to a job that will be gone in time, and not to one that will not.
description: Nodes are held for a big job, and lent out meanwhile.
nodes:
  - {name: h100, count: 2, gpus: 8, gpuModel: H100}
jobs:
  - {name: finetune, duration: 8h, timeLimit: 8h, gpus: 8}
  - {name: pretrain, submit: 10m, duration: 12h, replicas: 2, gpus: 8}
  - {name: evaluate, submit: 5h, duration: 90m, timeLimit: 2h, gpus: 8}
  - {name: sweep, submit: 7h, duration: 20h, timeLimit: 1d, gpus: 8}
expect:
  evaluate: {startsBy: 5h5s}
  pretrain: {startsBy: 8h5s}
  sweep: {startsAfter: 20h}
