description: A claim that was kept out by its own queue still waits minutes for the young borrower.
nodes: [{name: n, count: 5, gpus: 8}]
queues: [{name: a, deserved: {nvidia.com/gpu: 24}}, {name: b, deserved: {nvidia.com/gpu: 16}}]
jobs:
  - {name: pre, gpus: 8, duration: 7d, replicas: 3, queue: a}
  - {name: b0, gpus: 8, duration: 6d5m, queue: b}
  - {name: extra, gpus: 8, duration: 2h, submit: 6d, queue: a}
  - {name: owed, gpus: 8, duration: 10m, submit: 5d23h5m, timeLimit: 10m, queue: b, replicas: 2}
expect: {pre: {maxRestarts: 0}}
