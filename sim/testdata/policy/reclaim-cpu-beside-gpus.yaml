description: A job with no GPUs goes if it has the CPU that the claimant needs.
nodes:
  - {name: gpu, count: 1, gpus: 8, cpu: 64}
queues:
  - {name: a, deserved: {cpu: 48, nvidia.com/gpu: 8}}
  - {name: b, deserved: {cpu: 16}}
jobs:
  - {name: etl, queue: b, duration: 10h, gpus: 0, cpu: 60}
  - {name: claimant, queue: a, submit: 2h, duration: 1h, gpus: 8, cpu: 32}
expect:
  claimant: {phase: Completed, startsAfter: 2h, startsBy: 2h30s}
