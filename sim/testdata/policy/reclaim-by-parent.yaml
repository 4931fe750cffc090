description: A queue that names nothing reclaims what its parent deserves.
nodes:
  - {name: gpu, count: 2, gpus: 8}
queues:
  - {name: dept, deserved: {nvidia.com/gpu: 8}}
  - {name: a, parent: dept}
  - {name: b, deserved: {nvidia.com/gpu: 8}}
jobs:
  - {name: borrower, queue: b, duration: 10h, gpus: 8, count: 2, every: 30m}
  - {name: claimant, queue: a, submit: 2h, duration: 1h, gpus: 8}
expect:
  claimant: {phase: Completed, startsAfter: 2h, startsBy: 2h30s}
  borrower-0: {phase: Completed, maxRestarts: 0}
