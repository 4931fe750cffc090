description: A queue owed GPUs and cores gets both, from a GPU borrower and a queue over in cores.
nodes: [{name: n, count: 1, gpus: 8, cpu: 64}]
queues:
  - {name: a, deserved: {nvidia.com/gpu: 4, cpu: 16}}
  - {name: b, deserved: {nvidia.com/gpu: 6, cpu: 32}}
  - {name: c, deserved: {nvidia.com/gpu: 0, cpu: 8}}
jobs:
  - {name: hog, gpus: 1, duration: 20h, queue: a, cpu: 56}
  - {name: g, gpus: 4, duration: 20h, submit: 1m, queue: c}
  - {name: t, gpus: 6, duration: 1h, submit: 1h, queue: b, cpu: 32}
expect: {t: {startsBy: 1h5m}}
