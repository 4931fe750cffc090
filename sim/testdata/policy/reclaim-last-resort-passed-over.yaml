description: A job that an eviction would fail is passed over, though it would lose less.
nodes:
  - {name: gpu, count: 3, gpus: 8}
queues:
  - {name: a, deserved: {nvidia.com/gpu: 16}}
  - {name: b, deserved: {nvidia.com/gpu: 8}}
jobs:
  - {name: old, queue: b, duration: 10h, gpus: 8}
  - {name: brittle, queue: b, submit: 30m, duration: 10h, gpus: 8, count: 2, maxRetry: 1}
  - {name: claimant, queue: a, submit: 2h, duration: 1h, gpus: 8}
expect:
  claimant: {phase: Completed, startsAfter: 2h, startsBy: 2h30s}
  brittle-0: {phase: Completed, maxRestarts: 0}
  brittle-1: {phase: Completed, maxRestarts: 0}
