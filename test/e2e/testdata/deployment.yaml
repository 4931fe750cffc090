description: A Deployment's further replicas never meet the admission vote, and still stop at the queue's limit.
nodes:
  - {name: gpu, count: 1, gpus: 8}
queues:
  - {name: serving, capability: {nvidia.com/gpu: 6}}
jobs:
  - {name: batch, queue: serving, submit: 0, duration: 5m, gpus: 2}
  - {name: web, queue: serving, submit: 1m, duration: 9h, replicas: 4, minAvailable: 1, gpus: 2}
until: 10m
expect:
  web: {phase: Running, startsBy: 1m5s}
