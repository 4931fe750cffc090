description: A gang of low priority gets its turn behind a stream of higher priority.
nodes:
  - {name: gpu, count: 2, gpus: 8}
priorityClasses: {high: 1000, medium: 100}
jobs:
  - {name: small, duration: 1h, gpus: 1, priorityClass: high, count: 300, every: 10m}
  - {name: gang, submit: 1h5m, duration: 1h, replicas: 2, gpus: 8, annotations: {volcano.sh/preemptable: 'false'}}
expect:
  gang: {phase: Completed, startsBy: 6h30m}
