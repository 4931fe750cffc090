description: A hold takes no more nodes than its job needs.
nodes:
  - {name: a, count: 2, gpus: 8, labels: {zone: a}}
  - {name: b, count: 1, gpus: 8}
jobs:
  - {name: running, duration: 20h, gpus: 8, nodeSelector: {zone: a}, timeLimit: 20h}
  - {name: gang, submit: 1m, duration: 1h, replicas: 2, gpus: 8, nodeSelector: {zone: a}}
  - {name: long, submit: 8h, duration: 30h, gpus: 8, timeLimit: 30h}
  - {name: cpu, submit: 8h, duration: 30h, gpus: 0, nodeSelector: {zone: a}, timeLimit: 30h}
expect:
  long: {phase: Completed, startsAfter: 8h, startsBy: 8h30s}
  cpu: {phase: Completed, startsAfter: 8h, startsBy: 8h30s}
  gang: {phase: Completed, startsAfter: 20h, startsBy: 20h30s}
