description: Volcano's installed plugins leave the owner waiting. gpuqueue would evict the younger job for it.
nodes:
  - {name: gpu, count: 2, gpus: 8}
queues:
  - {name: owner, deserved: {nvidia.com/gpu: 8}}
  - {name: borrower, deserved: {nvidia.com/gpu: 8}}
jobs:
  - {name: old, queue: borrower, submit: 0, duration: 9h, gpus: 8, annotations: {volcano.sh/preemptable: "false"}}
  - {name: young, queue: borrower, submit: 1m, duration: 9h, gpus: 8, terminationGrace: 2}
  - {name: claimant, queue: owner, submit: 2m, duration: 9h, gpus: 8}
until: 10m
