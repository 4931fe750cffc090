description: One node is begun, so that small pods would be packed on it if nothing kept them off.
nodes:
  - {name: gpu, count: 2, gpus: 8}
queues:
  - {name: research}
jobs:
  - {name: first, queue: research, submit: 0, duration: 1h, gpus: 4}
until: 1m
expect:
  first: {phase: Running}
