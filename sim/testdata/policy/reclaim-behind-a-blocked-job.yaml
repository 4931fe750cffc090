description: A job that is owed reclaims, though an older one of its queue is too large to.
nodes:
  - {name: gpu, count: 2, gpus: 8}
queues:
  - {name: a, deserved: {nvidia.com/gpu: 8}}
  - {name: b, deserved: {nvidia.com/gpu: 8}}
jobs:
  - {name: borrower, queue: b, duration: 30h, gpus: 8, count: 2, every: 20m}
  - {name: large, queue: a, submit: 1h, duration: 1h, replicas: 2, gpus: 8}
  - {name: small, queue: a, submit: 8h, duration: 1h, gpus: 8}
expect:
  small: {phase: Completed, startsAfter: 8h, startsBy: 8h30s}
  borrower-0: {phase: Completed, maxRestarts: 0}
