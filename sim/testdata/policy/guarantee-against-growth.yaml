description: Spare pods do not take another queue's guarantee.
nodes:
  - {name: gpu, count: 2, gpus: 8}
queues:
  - {name: a, deserved: {nvidia.com/gpu: 8}, guarantee: {resource: {nvidia.com/gpu: 8}}}
  - {name: b, reclaimable: false}
jobs:
  - {name: elastic, queue: b, duration: 10h, replicas: 2, gpus: 8, minAvailable: 1}
  - {name: owner, queue: a, submit: 1h, duration: 1h, gpus: 8}
expect:
  owner: {phase: Completed, startsAfter: 1h, startsBy: 1h30s}
