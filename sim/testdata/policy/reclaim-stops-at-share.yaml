description: A queue within what it deserves loses nothing, though its job is cheaper.
nodes:
  - {name: gpu, count: 4, gpus: 8}
queues:
  - {name: a, deserved: {nvidia.com/gpu: 16}}
  - {name: b, deserved: {nvidia.com/gpu: 8}}
  - {name: c, deserved: {nvidia.com/gpu: 8}}
jobs:
  - {name: over, queue: b, duration: 10h, gpus: 8, count: 3}
  - {name: within, queue: c, submit: 1h, duration: 10h, gpus: 8}
  - {name: claimant, queue: a, submit: 2h, duration: 1h, gpus: 8, count: 3}
expect:
  claimant-0: {phase: Completed, startsAfter: 2h, startsBy: 2h30s}
  claimant-1: {phase: Completed, startsAfter: 2h, startsBy: 2h30s}
  claimant-2: {phase: Completed, startsAfter: 3h}
  within: {phase: Completed, maxRestarts: 0}
