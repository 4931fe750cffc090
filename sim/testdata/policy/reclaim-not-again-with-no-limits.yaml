description: Brief jobs cannot throw away a long one again and again.
nodes: [{name: n, count: 4, gpus: 8}]
queues: [{name: a, deserved: {nvidia.com/gpu: 24}}, {name: b, deserved: {nvidia.com/gpu: 8}}]
jobs:
  - {name: big, gpus: 8, duration: 20h, replicas: 4, queue: a}
  - {name: tiny, gpus: 8, duration: 5m, submit: 11h, count: 8, every: 12h, replicas: 1, queue: b}
expect: {big: {maxRestarts: 2}}
