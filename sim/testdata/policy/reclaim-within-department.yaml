description: A queue that borrows from its sibling is safe from outsiders.
nodes:
  - {name: gpu, count: 4, gpus: 8}
queues:
  - {name: dept, deserved: {nvidia.com/gpu: 16}}
  - {name: a, parent: dept, deserved: {nvidia.com/gpu: 8}}
  - {name: b, parent: dept, deserved: {nvidia.com/gpu: 8}}
  - {name: c, deserved: {nvidia.com/gpu: 8}}
  - {name: d, deserved: {nvidia.com/gpu: 8}}
jobs:
  - {name: outside, queue: c, duration: 10h, gpus: 8, count: 2}
  - {name: inside, queue: b, submit: 1h, duration: 10h, gpus: 8, count: 2}
  - {name: claimant, queue: d, submit: 2h, duration: 1h, gpus: 8}
expect:
  claimant: {phase: Completed, startsAfter: 2h, startsBy: 2h30s}
  inside-0: {phase: Completed, maxRestarts: 0}
  inside-1: {phase: Completed, maxRestarts: 0}
