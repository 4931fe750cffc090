description: Four Spark-like jobs stay within a capability of 4 GPUs.
nodes: [{name: n, count: 2, gpus: 8}]
queues: [{name: q, capability: {nvidia.com/gpu: 4}}]
jobs:
  - {name: app, count: 4, queue: q, duration: 1h, minAvailable: 1, minResources: {nvidia.com/gpu: 4}, tasks: [{name: driver, minAvailable: 1}, {name: exec, minAvailable: 0, gpus: 1, replicas: 4}]}
expect: {app-0: {startsBy: 1m}, app-1: {startsAfter: 30m}}
x-judge: {summary: {useToEnd: [0, 0.251]}}
