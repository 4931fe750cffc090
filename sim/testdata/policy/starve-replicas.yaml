description: The second replica of an owed service gets its turn against a stream of 8-minute jobs.
nodes: [{name: n, count: 1, gpus: 8}]
queues: [{name: a}, {name: b, deserved: {nvidia.com/gpu: 8}}]
jobs:
  - {name: f, gpus: 1, duration: 8m, count: 1200, every: 45s, queue: a}
  - {name: svc, gpus: 4, duration: 10h, submit: 1h, replicas: 2, minAvailable: 1, queue: b, progress: shared}
expect: {svc: {phase: Completed}}
until: 14h
