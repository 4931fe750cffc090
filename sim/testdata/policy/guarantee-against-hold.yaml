description: A hold does not take another queue's guarantee.
nodes:
  - {name: gpu, count: 3, gpus: 8}
queues:
  - {name: a, deserved: {nvidia.com/gpu: 8}, guarantee: {resource: {nvidia.com/gpu: 8}}}
  - {name: b, deserved: {nvidia.com/gpu: 16}}
jobs:
  - {name: long, queue: b, duration: 20h, gpus: 8}
  - {name: gang, queue: b, submit: 1m, duration: 1h, replicas: 2, gpus: 8}
  - {name: owner, queue: a, submit: 8h, duration: 30h, gpus: 8}
expect:
  owner: {phase: Completed, startsAfter: 8h, startsBy: 8h30s}
  gang: {phase: Completed, startsAfter: 20h, startsBy: 20h30s}
  long: {phase: Completed, maxRestarts: 0}
