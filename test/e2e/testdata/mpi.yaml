description: An MPIJob is admitted by its shape. An even split of its 16 GPUs over its three pods would fit no two nodes.
nodes:
  - {name: gpu, count: 2, gpus: 8}
queues:
  - {name: research}
jobs:
  - {name: first, queue: research, submit: 0, duration: 5m, gpus: 1}
  - {name: mpi, queue: research, submit: 1m, duration: 1h, tasks: [{name: launcher, replicas: 1}, {name: worker, replicas: 2, gpus: 8}]}
until: 10m
expect:
  mpi: {phase: Running, startsAfter: 5m}
