description: A hold on a node that never drains does not idle the other for good.
nodes:
  - {name: gpu, count: 2, gpus: 8}
jobs:
  - {name: notebook, duration: 30d, gpus: 1}
  - {name: gang, submit: 1m, duration: 1h, replicas: 2, gpus: 8}
  - {name: work, submit: 5h, duration: 3d, gpus: 8}
expect:
  work: {phase: Completed, startsBy: 2d}
  gang: {phase: Completed, startsBy: 30d1m}
