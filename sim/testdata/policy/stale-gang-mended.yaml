description: A gang that can be made whole goes before the jobs that wait.
nodes:
  - {name: gpu, count: 2, gpus: 8}
events:
  - {at: 1h, fail: gpu-1, for: 5m}
jobs:
  - {name: gang, duration: 5h, replicas: 2, gpus: 8, onEviction: replacePods}
  - {name: next, submit: 30m, duration: 1h, gpus: 8}
expect:
  next: {phase: Completed, startsAfter: 5h}
  gang: {phase: Completed, maxRestarts: 1}
