description: A queue takes back what it deserves. While the victim takes 30 seconds to stop, the room beside it is kept too.
nodes:
  - {name: gpu, count: 2, gpus: 8}
queues:
  - {name: owner, deserved: {nvidia.com/gpu: 8}}
  - {name: borrower, deserved: {nvidia.com/gpu: 8}}
jobs:
  - {name: old, queue: borrower, submit: 0, duration: 9h, gpus: 8, terminationGrace: 30}
  - {name: young, queue: borrower, submit: 1m, duration: 9h, replicas: 2, gpus: 2, terminationGrace: 30}
  - {name: claimant, queue: owner, submit: 2m, duration: 9h, gpus: 8}
  - {name: opportunist, queue: borrower, submit: 2m15s, duration: 9h, gpus: 4}
until: 10m
expect:
  claimant: {phase: Running, startsAfter: 2m30s, startsBy: 2m40s}
  old: {maxRestarts: 0}
  opportunist: {phase: Pending}
