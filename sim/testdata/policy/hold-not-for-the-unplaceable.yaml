description: Nothing is held for a gang that needs a failed node.
nodes:
  - {name: gpu, count: 2, gpus: 8}
events:
  - {at: 0, fail: gpu-1}
jobs:
  - {name: first, duration: 6h, gpus: 4}
  - {name: gang, submit: 1m, duration: 1h, replicas: 2, gpus: 8}
  - {name: late, submit: 5h, duration: 20h, gpus: 4}
expect:
  late: {phase: Completed, startsAfter: 5h, startsBy: 5h30s}
  gang: {phase: Pending}
