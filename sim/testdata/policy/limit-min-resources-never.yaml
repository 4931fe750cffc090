description: A job whose minResources pass its queue's limit never starts, although its driver needs no GPU.
nodes: [{name: n, count: 2, gpus: 8}]
queues: [{name: q, capability: {nvidia.com/gpu: 4}}]
jobs:
  - {name: app, queue: q, duration: 1h, minAvailable: 1, minResources: {nvidia.com/gpu: 8}, tasks: [{name: driver, minAvailable: 1}, {name: exec, minAvailable: 0, gpus: 1, replicas: 8}]}
expect: {app: {phase: Pending}}
x-judge: {reason: {app: '^never: its minResources ask for 8'}}
