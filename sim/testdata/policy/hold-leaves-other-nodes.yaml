description: A hold for one node leaves the idle GPUs of the others to whoever wants them.
nodes:
  - {name: gpu, count: 4, gpus: 8}
jobs:
  - {name: running, duration: 20h, gpus: 5, count: 4}
  - {name: whole-node, submit: 1m, duration: 1h, gpus: 8}
  - {name: small, submit: 2h, duration: 30h, gpus: 2}
expect:
  small: {startsBy: 2h30s}
  whole-node: {startsBy: 20h30s}
