description: A hold does not block reclaim from a queue that is over its share without the held job.
nodes:
  - {name: gpu, count: 3, gpus: 8}
queues:
  - {name: a, deserved: {nvidia.com/gpu: 8}}
  - {name: b, deserved: {nvidia.com/gpu: 8}}
jobs:
  - {name: running, queue: b, duration: 20h, gpus: 8, count: 2, timeLimit: 20h}
  - {name: gang, queue: b, submit: 1m, duration: 1h, replicas: 3, gpus: 8}
  - {name: owed, queue: a, submit: 8h, duration: 30h, gpus: 8, timeLimit: 30h}
expect:
  owed: {phase: Completed, startsAfter: 8h, startsBy: 8h30s}
  running-0: {phase: Completed, maxRestarts: 0}
  running-1: {phase: Completed, maxRestarts: 0}
