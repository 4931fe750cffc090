description: Held quota is lent to a job that will end in time, and not to one that will not.
nodes:
  - {name: gpu, count: 4, gpus: 8}
queues:
  - {name: a, capability: {nvidia.com/gpu: 16}}
jobs:
  - {name: running, queue: a, duration: 10h, gpus: 8, timeLimit: 10h}
  - {name: gang, queue: a, submit: 1m, duration: 1h, replicas: 2, gpus: 8}
  - {name: short, queue: a, submit: 6h, duration: 50m, gpus: 8, timeLimit: 1h}
  - {name: long, queue: a, submit: 8h, duration: 15h, gpus: 8, timeLimit: 20h}
expect:
  short: {phase: Completed, startsAfter: 6h, startsBy: 6h30s}
  gang: {phase: Completed, startsAfter: 10h, startsBy: 10h30s}
  long: {phase: Completed, startsAfter: 10h}
