description: Pod slots count like any other resource.
nodes:
  - {name: gpu, count: 2, gpus: 8, pods: 3}
queues:
  - {name: a, capability: {nvidia.com/gpu: 8}}
jobs:
  - {name: many, queue: a, duration: 1h, replicas: 8, gpus: 1}
  - {name: few, queue: a, submit: 5m, duration: 1h, replicas: 4, gpus: 2}
expect:
  many: {phase: Pending}
  few: {phase: Completed, startsAfter: 5m, startsBy: 5m30s}
