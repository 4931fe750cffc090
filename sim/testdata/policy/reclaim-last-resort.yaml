description: Beyond what its queue deserves, a job's retry count is no protection.
nodes:
  - {name: gpu, count: 2, gpus: 8}
queues:
  - {name: a, deserved: {nvidia.com/gpu: 8}}
  - {name: b, deserved: {nvidia.com/gpu: 8}}
jobs:
  - {name: brittle, queue: b, duration: 10h, gpus: 8, count: 2, every: 30m, maxRetry: 1}
  - {name: claimant, queue: a, submit: 2h, duration: 1h, gpus: 8}
expect:
  claimant: {phase: Completed, startsAfter: 2h, startsBy: 2h30s}
  brittle-0: {phase: Completed, maxRestarts: 0}
  brittle-1: {phase: Failed}
