description: What one victim frees is held while another still leaves.
nodes:
  - {name: gpu, count: 2, gpus: 8}
queues:
  - {name: a, deserved: {nvidia.com/gpu: 16}}
  - {name: b, deserved: {nvidia.com/gpu: 0}}
jobs:
  - {name: quick, queue: b, duration: 10h, gpus: 8}
  - {name: slow, queue: b, duration: 10h, gpus: 8, terminationGrace: 10m}
  - {name: claimant, queue: a, submit: 2h, duration: 1h, replicas: 2, gpus: 8}
expect:
  claimant: {phase: Completed, startsAfter: 2h10m, startsBy: 2h10m30s}
  quick: {phase: Completed, maxRestarts: 1}
  slow: {phase: Completed, maxRestarts: 1}
