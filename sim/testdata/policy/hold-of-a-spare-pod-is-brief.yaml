description: A pod beyond its job's minimum holds no node that is far from draining.
nodes: [{name: n, count: 2, gpus: 8}]
queues: [{name: a, deserved: {nvidia.com/gpu: 24}}, {name: b, reclaimable: false}]
jobs:
  - {name: pin, queue: a, gpus: 1, duration: 200h}
  - {name: el, queue: a, submit: 1m, replicas: 2, minAvailable: 1, gpus: 8, duration: 100h}
  - {name: low, queue: b, submit: 10m, gpus: 1, duration: 5h, count: 3}
expect: {low-0: {startsBy: 11m}}
