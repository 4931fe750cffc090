description: A queue at its limit for one model leaves the rest of that model idle, and may still use another.
nodes:
  - {name: h100, count: 2, gpus: 8, gpuModel: H100}
  - {name: l4, count: 1, gpus: 8, gpuModel: L4}
queues:
  - {name: research, annotations: {gpuqueue.io/capability: H100=8}}
jobs:
  - {name: first, queue: research, submit: 0, duration: 10m, gpus: 8, gpuModel: H100}
  - {name: second, queue: research, submit: 1m, duration: 1h, gpus: 8, gpuModel: H100}
  - {name: either, queue: research, submit: 2m, duration: 1h, gpus: 8, gpuModel: H100|L4}
until: 20m
expect:
  second: {phase: Running, startsAfter: 10m}
  either: {startsBy: 2m5s}
