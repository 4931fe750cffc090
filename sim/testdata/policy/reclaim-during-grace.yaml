description: A second claimant counts on the room that is already coming.
nodes:
  - {name: gpu, count: 3, gpus: 8}
queues:
  - {name: a, deserved: {nvidia.com/gpu: 16}}
  - {name: b, deserved: {nvidia.com/gpu: 0}}
jobs:
  - {name: single, queue: b, duration: 10h, gpus: 8}
  - {name: gang, queue: b, submit: 90m, duration: 10h, replicas: 2, gpus: 8, terminationGrace: 10m}
  - {name: first, queue: a, submit: 2h, duration: 1h, gpus: 8}
  - {name: second, queue: a, submit: 2h5m, duration: 1h, gpus: 8}
expect:
  first: {phase: Completed, startsAfter: 2h10m, startsBy: 2h10m30s}
  second: {phase: Completed, startsAfter: 2h10m, startsBy: 2h10m30s}
  single: {phase: Completed, maxRestarts: 0}
  gang: {phase: Completed, maxRestarts: 1}
