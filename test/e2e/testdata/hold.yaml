description: An idle node is held for a gang. It is kept from a long job, and lent to one that ends in time.
nodes:
  - {name: gpu, count: 2, gpus: 8}
queues:
  - {name: research}
jobs:
  - {name: running, queue: research, submit: 0, duration: 1h, timeLimit: 70m, gpus: 8}
  - {name: gang, queue: research, submit: 1m, duration: 1h, timeLimit: 70m, replicas: 2, gpus: 8}
  - {name: long, queue: research, submit: 10m, duration: 20h, timeLimit: 24h, gpus: 4}
  - {name: short, queue: research, submit: 11m, duration: 5m, timeLimit: 6m, gpus: 4}
until: 70m
expect:
  gang: {phase: Running, startsBy: 1h5s}
  long: {phase: Pending}
  short: {startsBy: 11m5s}
