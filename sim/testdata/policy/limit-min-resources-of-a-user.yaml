description: What is charged for minResources does not lift a user's limit.
nodes: [{name: n, gpus: 8}]
queues: [{name: q, capability: {nvidia.com/gpu: 8}, annotations: {gpuqueue.io/user-capability: '4'}}]
jobs:
  - {name: app, count: 2, queue: q, duration: 1h, minAvailable: 1, minResources: {nvidia.com/gpu: 4}, tasks: [{name: driver, minAvailable: 1}, {name: exec, minAvailable: 0, gpus: 1, replicas: 4}]}
x-judge: {summary: {useToEnd: [0, 0.501]}}
