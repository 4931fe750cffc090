description: A gang takes part of what it is owed from a sibling, and the rest from outside.
nodes:
  - {name: gpu, count: 4, gpus: 8}
queues:
  - {name: dept, deserved: {nvidia.com/gpu: 24}}
  - {name: a, parent: dept, deserved: {nvidia.com/gpu: 16}}
  - {name: b, parent: dept, deserved: {nvidia.com/gpu: 8}}
  - {name: c, deserved: {nvidia.com/gpu: 8}}
jobs:
  - {name: sibling, queue: b, duration: 10h, gpus: 8, count: 2, every: 30m}
  - {name: outsider, queue: c, duration: 10h, gpus: 8, count: 2, every: 30m}
  - {name: claimant, queue: a, submit: 2h, duration: 1h, replicas: 2, gpus: 8}
expect:
  claimant: {phase: Completed, startsAfter: 2h, startsBy: 2h30s}
  sibling-0: {phase: Completed, maxRestarts: 0}
  outsider-0: {phase: Completed, maxRestarts: 0}
