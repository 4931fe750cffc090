description: What other schedulers' pods use is not free.
nodes:
  - {name: shared, count: 2, gpus: 8, otherPods: {gpus: 2}}
queues:
  - {name: a, capability: {nvidia.com/gpu: 8}}
jobs:
  - {name: whole, queue: a, duration: 1h, gpus: 8}
  - {name: part, queue: a, submit: 5m, duration: 1h, gpus: 6}
expect:
  whole: {phase: Pending}
  part: {phase: Completed, startsAfter: 5m, startsBy: 5m30s}
