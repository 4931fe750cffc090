description: An elastic job starts on its minimum, and grows only up to its queue's limit.
nodes:
  - {name: gpu, count: 4, gpus: 8}
queues:
  - {name: a, capability: {nvidia.com/gpu: 16}}
  - {name: b}
jobs:
  - {name: elastic, queue: a, duration: 10h, replicas: 6, gpus: 8, minAvailable: 1}
  - {name: other, queue: b, submit: 1h, duration: 1h, replicas: 2, gpus: 8}
expect:
  elastic: {phase: Completed, startsBy: 30s, maxRestarts: 0}
  other: {phase: Completed, startsAfter: 1h, startsBy: 1h30s}
