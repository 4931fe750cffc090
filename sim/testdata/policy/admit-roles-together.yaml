description: Each role fits alone, but the launcher's CPU leaves no room for the workers.
nodes:
  - {name: gpu, count: 2, gpus: 8, cpu: 32}
queues:
  - {name: a, capability: {nvidia.com/gpu: 16}}
jobs:
  - {name: clash, queue: a, duration: 1h, tasks: [{name: launcher, cpu: 16}, {name: worker, replicas: 2, gpus: 8, cpu: 24}]}
  - {name: snug, queue: a, submit: 5m, duration: 1h, tasks: [{name: launcher, cpu: 8}, {name: worker, replicas: 2, gpus: 8, cpu: 24}]}
expect:
  clash: {phase: Pending}
  snug: {phase: Completed, startsAfter: 5m, startsBy: 5m30s}
