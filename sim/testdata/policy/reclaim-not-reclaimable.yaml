description: A queue that is not reclaimable keeps what it has borrowed.
nodes:
  - {name: gpu, count: 2, gpus: 8}
queues:
  - {name: a, deserved: {nvidia.com/gpu: 8}}
  - {name: b, deserved: {nvidia.com/gpu: 8}, reclaimable: false}
jobs:
  - {name: borrower, queue: b, duration: 10h, gpus: 8, count: 2}
  - {name: claimant, queue: a, submit: 2h, duration: 1h, gpus: 8}
expect:
  claimant: {phase: Completed, startsAfter: 10h, startsBy: 10h30s}
  borrower-0: {phase: Completed, maxRestarts: 0}
  borrower-1: {phase: Completed, maxRestarts: 0}
