description: Six GPUs are free, but no node has five. Jobs that cannot be placed hold no quota from the gang behind them.
nodes:
  - {name: gpu, count: 2, gpus: 8}
queues:
  - {name: research, capability: {nvidia.com/gpu: 16}}
jobs:
  - {name: left, queue: research, submit: 0, duration: 10m, gpus: 5}
  - {name: right, queue: research, submit: 1m, duration: 1h, gpus: 5}
  - {name: too-wide, queue: research, submit: 2m, duration: 1h, gpus: 12}
  - {name: fragmented, queue: research, submit: 3m, duration: 1h, gpus: 5}
  - {name: small, queue: research, submit: 4m, duration: 1h, replicas: 2, gpus: 3}
until: 20m
expect:
  too-wide: {phase: Pending}
  small: {startsBy: 4m5s}
  fragmented: {phase: Running, startsAfter: 10m}
