description: What is left of the cluster after a failure still keeps the guarantee.
nodes:
  - {name: gpu, count: 3, gpus: 8}
queues:
  - {name: a, deserved: {nvidia.com/gpu: 8}, guarantee: {resource: {nvidia.com/gpu: 8}}}
  - {name: b, reclaimable: false}
events:
  - {at: 0, fail: gpu-2}
jobs:
  - {name: borrower, queue: b, submit: 1m, duration: 10h, gpus: 8, count: 2}
  - {name: owner, queue: a, submit: 1h, duration: 1h, gpus: 8}
expect:
  owner: {phase: Completed, startsAfter: 1h, startsBy: 1h30s}
  borrower-1: {phase: Completed, startsAfter: 10h}
