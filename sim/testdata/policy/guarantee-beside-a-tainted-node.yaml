description: A guarantee is kept on nodes that can be used.
nodes: [{name: n, count: 4, gpus: 8}, {name: x, count: 1, gpus: 8, taints: [{key: k, value: v, effect: NoSchedule}]}]
queues: [{name: a}, {name: b, deserved: {nvidia.com/gpu: 8}, guarantee: {resource: {nvidia.com/gpu: 8}}}]
jobs:
  - {name: a, gpus: 8, duration: 10h, count: 4, queue: a, annotations: {volcano.sh/preemptable: 'false'}}
  - {name: b, gpus: 8, duration: 1h, submit: 1h, queue: b}
expect: {b: {startsBy: 1h5m}}
