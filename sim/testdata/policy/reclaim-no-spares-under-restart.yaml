description: A job that any loss restarts has no spare pods.
nodes:
  - {name: gpu, count: 3, gpus: 8}
queues:
  - {name: a, deserved: {nvidia.com/gpu: 8}}
  - {name: b, deserved: {nvidia.com/gpu: 8}}
jobs:
  - {name: brittle, queue: b, duration: 10h, replicas: 2, gpus: 8, minAvailable: 1, onEviction: restartJob}
  - {name: single, queue: b, submit: 1m, duration: 10h, gpus: 8}
  - {name: claimant, queue: a, submit: 2h, duration: 1h, gpus: 8}
expect:
  claimant: {phase: Completed, startsAfter: 2h, startsBy: 2h30s}
  brittle: {phase: Completed, maxRestarts: 0}
