description: A gang of several roles gets its turn.
nodes:
  - {name: gpu, count: 3, gpus: 8}
jobs:
  - {name: small, duration: 90m, gpus: 2, count: 200, every: 12m}
  - {name: mpi, submit: 2h5m, duration: 1h, tasks: [{name: launcher, cpu: 4}, {name: worker, replicas: 3, gpus: 8}]}
expect:
  mpi: {phase: Completed, startsBy: 8h, maxRestarts: 0}
