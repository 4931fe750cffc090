description: A queue at its limit evicts nobody.
nodes:
  - {name: gpu, count: 3, gpus: 8}
queues:
  - {name: a, deserved: {nvidia.com/gpu: 8}, capability: {nvidia.com/gpu: 8}}
  - {name: b, deserved: {nvidia.com/gpu: 0}}
jobs:
  - {name: own, queue: a, duration: 10h, gpus: 8}
  - {name: borrower, queue: b, duration: 20h, gpus: 8, count: 2}
  - {name: next, queue: a, submit: 2h, duration: 1h, gpus: 8}
expect:
  next: {phase: Completed, startsAfter: 10h, startsBy: 10h30s}
  borrower-0: {phase: Completed, maxRestarts: 0}
  borrower-1: {phase: Completed, maxRestarts: 0}
