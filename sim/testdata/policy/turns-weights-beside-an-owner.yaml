description: Weights share what an owner with one small job leaves.
nodes: [{name: n, count: 1, gpus: 9}]
queues: [{name: own, deserved: {nvidia.com/gpu: 9}}, {name: a}, {name: b, weight: 7}]
jobs:
  - {name: o, duration: 40h, gpus: 1, queue: own}
  - {name: a, duration: 1h, count: 200, gpus: 1, queue: a}
  - {name: b, duration: 1h, count: 70, every: 1s, submit: 10m, gpus: 1, queue: b}
expect: {b-69: {startsBy: 13h}}
