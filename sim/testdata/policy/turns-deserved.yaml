description: Where nobody may be evicted, a queue under what it deserves still goes first.
nodes:
  - {name: gpu, count: 4, gpus: 8}
queues:
  - {name: a, deserved: {nvidia.com/gpu: 8}, reclaimable: false}
  - {name: b, deserved: {nvidia.com/gpu: 24}}
jobs:
  - {name: a, queue: a, duration: 1h, gpus: 8, count: 20}
  - {name: b, queue: b, submit: 10m, duration: 1h, gpus: 8, count: 6}
expect:
  b-2: {phase: Completed, startsBy: 1h1m}
  b-5: {phase: Completed, startsBy: 2h1m}
