description: A job is not failed while another is about to pass its minimum run time.
nodes:
  - {name: gpu, count: 3, gpus: 8}
queues:
  - {name: a, deserved: {nvidia.com/gpu: 8}}
  - {name: b, deserved: {nvidia.com/gpu: 8}}
jobs:
  - {name: brittle, queue: b, duration: 10h, gpus: 8, count: 2, maxRetry: 1}
  - {name: young, queue: b, submit: 1h59m, duration: 10h, gpus: 8}
  - {name: claimant, queue: a, submit: 2h, duration: 1h, gpus: 8}
expect:
  claimant: {phase: Completed, startsBy: 2h31m}
  brittle-0: {phase: Completed, maxRestarts: 0}
  brittle-1: {phase: Completed, maxRestarts: 0}
