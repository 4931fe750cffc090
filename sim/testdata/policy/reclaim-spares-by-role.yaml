description: Spare workers go, and the pod that the job needs stays.
nodes:
  - {name: gpu, count: 3, gpus: 8}
queues:
  - {name: a, deserved: {nvidia.com/gpu: 16}}
  - {name: b, deserved: {nvidia.com/gpu: 8}}
jobs:
  - {name: elastic, queue: b, duration: 10h, minAvailable: 2, tasks: [{name: worker, replicas: 5, minAvailable: 1, gpus: 4}, {name: chief, gpus: 4}]}
  - {name: claimant, queue: a, submit: 2h, duration: 1h, replicas: 4, gpus: 4}
expect:
  claimant: {phase: Completed, startsAfter: 2h, startsBy: 2h30s}
  elastic: {phase: Completed, maxRestarts: 0}
