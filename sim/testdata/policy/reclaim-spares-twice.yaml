description: Two claimants at once both take spare pods of one job.
nodes:
  - {name: gpu, count: 4, gpus: 8}
queues:
  - {name: a, deserved: {nvidia.com/gpu: 16}}
  - {name: b, deserved: {nvidia.com/gpu: 8}}
jobs:
  - {name: rigid, queue: b, duration: 10h, gpus: 8}
  - {name: elastic, queue: b, submit: 1m, duration: 10h, replicas: 3, gpus: 8, minAvailable: 1}
  - {name: claimant, queue: a, submit: 2h, duration: 1h, gpus: 8, count: 2}
expect:
  claimant-0: {phase: Completed, startsAfter: 2h, startsBy: 2h30s}
  claimant-1: {phase: Completed, startsAfter: 2h, startsBy: 2h30s}
  rigid: {phase: Completed, maxRestarts: 0}
  elastic: {phase: Completed, maxRestarts: 0}
