description: A claim waits for the young borrower, under a longer minimum run time.
nodes: [{name: n, count: 4, gpus: 8}]
queues:
  - {name: a, deserved: {nvidia.com/gpu: 24}, annotations: {gpuqueue.io/min-run-time: 45m}}
  - {name: b, deserved: {nvidia.com/gpu: 8}}
jobs:
  - {name: pre, gpus: 8, duration: 7d, replicas: 3, queue: a}
  - {name: extra, gpus: 8, duration: 2h, submit: 6d, queue: a}
  - {name: owed, gpus: 1, duration: 10m, submit: 6d5m, timeLimit: 10m, queue: b}
expect: {pre: {maxRestarts: 0}, owed: {startsBy: 6d47m}}
