description: A queue reclaims the cores that it is owed, for a job that borrows idle GPUs.
nodes: [{name: n, count: 2, gpus: 8, cpu: 64}]
queues: [{name: a, deserved: {nvidia.com/gpu: 8, cpu: 64}}, {name: b, deserved: {nvidia.com/gpu: 2, cpu: 64}}]
jobs:
  - {name: hog, gpus: 1, duration: 20h, count: 2, queue: a, cpu: 60}
  - {name: t, gpus: 4, duration: 1h, submit: 1h, queue: b, cpu: 16}
expect: {t: {startsBy: 1h5m}}
