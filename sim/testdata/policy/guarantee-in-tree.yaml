description: A parent's guarantee is kept from outsiders, and open to its children.
nodes:
  - {name: gpu, count: 2, gpus: 8}
queues:
  - {name: dept, deserved: {nvidia.com/gpu: 8}, guarantee: {resource: {nvidia.com/gpu: 8}}}
  - {name: a, parent: dept}
  - {name: b}
jobs:
  - {name: out, queue: b, duration: 10h, gpus: 8, count: 2}
  - {name: in, queue: a, submit: 1h, duration: 1h, gpus: 8}
expect:
  out-0: {phase: Completed, maxRestarts: 0}
  out-1: {phase: Completed, startsAfter: 10h}
  in: {phase: Completed, startsAfter: 1h, startsBy: 1h30s}
