description: A queue that is over only in cores keeps a node on which cores are free.
nodes: [{name: n, count: 2, gpus: 8, cpu: 64}]
queues:
  - {name: a, deserved: {nvidia.com/gpu: 8, cpu: 64}}
  - {name: b, deserved: {nvidia.com/gpu: 8, cpu: 8}}
  - {name: c}
jobs:
  - {name: c, queue: c, gpus: 8, cpu: 60, duration: 20h}
  - {name: b, queue: b, submit: 1h, gpus: 8, cpu: 12, duration: 20h}
  - {name: a, queue: a, submit: 3h, gpus: 8, cpu: 8, duration: 20h}
expect: {a: {startsBy: 3h1m}, b: {maxRestarts: 0}}
