description: A job with no retries left gives up spare pods, and does not fail.
nodes:
  - {name: gpu, count: 3, gpus: 8}
queues:
  - {name: a, deserved: {nvidia.com/gpu: 8}}
  - {name: b, deserved: {nvidia.com/gpu: 16}}
jobs:
  - {name: elastic, queue: b, duration: 10h, replicas: 3, gpus: 8, minAvailable: 1, maxRetry: 1}
  - {name: claimant, queue: a, submit: 2h, duration: 1h, gpus: 8}
expect:
  claimant: {phase: Completed, startsAfter: 2h, startsBy: 2h30s}
  elastic: {phase: Completed, maxRestarts: 0}
