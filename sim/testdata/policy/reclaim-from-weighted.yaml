description: A queue gets what it deserves from one that names no figure.
nodes:
  - {name: gpu, count: 2, gpus: 8}
queues:
  - {name: a, deserved: {nvidia.com/gpu: 8}}
  - {name: b}
jobs:
  - {name: borrower, queue: b, duration: 10h, gpus: 8, count: 2, every: 30m}
  - {name: claimant, queue: a, submit: 2h, duration: 1h, gpus: 8}
expect:
  claimant: {phase: Completed, startsAfter: 2h, startsBy: 2h30s}
  borrower-0: {phase: Completed, maxRestarts: 0}
