description: A claimant with a launcher evicts only for its workers.
nodes:
  - {name: gpu, count: 3, gpus: 8}
queues:
  - {name: a, deserved: {nvidia.com/gpu: 16}}
  - {name: b, deserved: {nvidia.com/gpu: 8}}
jobs:
  - {name: borrower, queue: b, duration: 10h, gpus: 8, count: 3, every: 20m}
  - {name: mpi, queue: a, submit: 2h, duration: 1h, tasks: [{name: launcher, cpu: 4}, {name: worker, replicas: 2, gpus: 8}]}
expect:
  mpi: {phase: Completed, startsAfter: 2h, startsBy: 2h30s}
  borrower-0: {phase: Completed, maxRestarts: 0}
