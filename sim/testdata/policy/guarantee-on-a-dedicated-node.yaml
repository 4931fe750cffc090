description: A guarantee is kept on a tainted node, which its queue's jobs may tolerate, and the other nodes are lent.
nodes: [{name: n, gpus: 8}, {name: own, gpus: 8, taints: [{key: team, value: b, effect: NoSchedule}]}]
queues: [{name: a}, {name: b, guarantee: {resource: {nvidia.com/gpu: 8}}, deserved: {nvidia.com/gpu: 8}}]
jobs:
  - {name: a, queue: a, submit: 1h, gpus: 8, duration: 1h}
expect: {a: {startsBy: 1h1m}}
