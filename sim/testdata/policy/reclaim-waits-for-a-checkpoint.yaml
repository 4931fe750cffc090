description: A claim waits for the checkpoint of its only victim.
nodes: [{name: n, count: 16, gpus: 8}]
queues: [{name: a, deserved: {nvidia.com/gpu: 120}}, {name: b, deserved: {nvidia.com/gpu: 8}}]
jobs:
  - {name: big, gpus: 8, duration: 7d, replicas: 16, queue: a, checkpoint: 6h}
  - {name: c, gpus: 1, duration: 10m, submit: 23h58m, timeLimit: 10m, queue: b}
expect: {c: {startsBy: 1d16m, startsAfter: 1d}}
x-judge: {summary: {lostGPUHours: [0, 40]}}
