description: A guarantee is kept on a tainted node that its queue's jobs tolerate, and the other nodes are lent.
nodes: [{name: n, gpus: 8}, {name: own, gpus: 8, taints: [{key: team, value: b, effect: NoSchedule}]}]
queues: [{name: a}, {name: b, guarantee: {resource: {nvidia.com/gpu: 8}}, deserved: {nvidia.com/gpu: 8}}]
jobs:
  - {name: b, queue: b, gpus: 1, duration: 10m, tolerations: [{key: team, operator: Exists}]}
  - {name: a, queue: a, submit: 1h, gpus: 8, duration: 1h}
expect: {a: {startsBy: 1h1m}}
