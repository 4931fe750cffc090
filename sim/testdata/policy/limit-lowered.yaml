description: A lowered limit evicts nobody, and binds the next job.
nodes:
  - {name: gpu, count: 3, gpus: 8}
queues:
  - {name: a, capability: {nvidia.com/gpu: 24}}
events:
  - {at: 1h, queue: {name: a, capability: {nvidia.com/gpu: 8}}}
jobs:
  - {name: first, queue: a, duration: 3h, replicas: 2, gpus: 8}
  - {name: next, queue: a, submit: 2h, duration: 1h, gpus: 8}
expect:
  first: {phase: Completed, maxRestarts: 0}
  next: {phase: Completed, startsAfter: 3h, startsBy: 3h30s}
