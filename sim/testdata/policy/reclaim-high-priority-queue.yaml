description: A queue's priority is no shield.
nodes:
  - {name: gpu, count: 2, gpus: 8}
queues:
  - {name: a, deserved: {nvidia.com/gpu: 8}}
  - {name: b, deserved: {nvidia.com/gpu: 8}, priority: 100}
priorityClasses: {high: 1000, medium: 100}
jobs:
  - {name: borrower, queue: b, duration: 10h, gpus: 8, count: 2, every: 30m, priorityClass: high}
  - {name: claimant, queue: a, submit: 2h, duration: 1h, gpus: 8}
expect:
  claimant: {phase: Completed, startsAfter: 2h, startsBy: 2h30s}
  borrower-0: {phase: Completed, maxRestarts: 0}
