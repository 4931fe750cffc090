description: Only the unused part of a guarantee is kept.
nodes:
  - {name: gpu, count: 2, gpus: 8}
queues:
  - {name: a, deserved: {nvidia.com/gpu: 8}, guarantee: {resource: {nvidia.com/gpu: 8}}}
  - {name: b}
jobs:
  - {name: own, queue: a, duration: 10h, gpus: 4}
  - {name: fits, queue: b, submit: 1m, duration: 5h, gpus: 8}
  - {name: over, queue: b, submit: 2m, duration: 1h, gpus: 1}
  - {name: rest, queue: a, submit: 1h, duration: 1h, gpus: 4}
expect:
  fits: {phase: Completed, startsAfter: 1m, startsBy: 1m30s}
  over: {phase: Completed, startsAfter: 5h}
  rest: {phase: Completed, startsAfter: 1h, startsBy: 1h30s}
