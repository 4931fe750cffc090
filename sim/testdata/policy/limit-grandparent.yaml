description: A limit binds all the way up the tree.
nodes:
  - {name: gpu, count: 4, gpus: 8}
queues:
  - {name: org, capability: {nvidia.com/gpu: 16}}
  - {name: east, parent: org}
  - {name: west, parent: org}
  - {name: a, parent: east}
  - {name: b, parent: west}
jobs:
  - {name: first, queue: a, duration: 2h, gpus: 8}
  - {name: second, queue: b, duration: 3h, gpus: 8}
  - {name: third, queue: b, submit: 1m, duration: 1h, gpus: 1}
expect:
  third: {phase: Completed, startsAfter: 2h, startsBy: 2h30s}
