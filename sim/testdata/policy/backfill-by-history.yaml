description: A held node is lent to a job whose like have always been short.
nodes:
  - {name: gpu, count: 2, gpus: 8}
jobs:
  - {name: running, duration: 30h, gpus: 8, timeLimit: 30h}
  - {name: quick, duration: 10m, gpus: 8, count: 40, every: 30m, user: tester}
  - {name: gang, submit: 3h, duration: 1h, replicas: 2, gpus: 8, user: trainer}
expect:
  quick-39: {phase: Completed, startsAfter: 19h30m, startsBy: 19h30m30s}
  gang: {phase: Completed, startsAfter: 30h, startsBy: 30h30s}
