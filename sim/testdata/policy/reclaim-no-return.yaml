description: A queue that lost a large job does not take it back, however long both wait.
nodes:
  - {name: gpu, count: 3, gpus: 8}
queues:
  - {name: a, deserved: {nvidia.com/gpu: 12}}
  - {name: b, deserved: {nvidia.com/gpu: 12}}
jobs:
  - {name: gang, queue: b, duration: 20h, replicas: 2, gpus: 8}
  - {name: first, queue: a, duration: 20h, gpus: 4}
  - {name: second, queue: a, submit: 2h, duration: 20h, gpus: 8}
  - {name: third, queue: b, submit: 3h, duration: 20h, gpus: 8}
expect:
  second: {phase: Completed, startsAfter: 2h, startsBy: 2h30s, maxRestarts: 0}
  first: {phase: Completed, maxRestarts: 0}
  gang: {phase: Completed, maxRestarts: 1}
