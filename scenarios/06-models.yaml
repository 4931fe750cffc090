# The queue may use 8 H100s, and any number of L4s. A job that takes either is charged where it lands.
description: Each GPU model is a pool, with its own limit.
nodes:
  - {name: h100, count: 2, gpus: 8, gpuModel: H100}
  - {name: l4, count: 2, gpus: 4, gpuModel: L4}
queues:
  - {name: interns, annotations: {gpuqueue.io/capability: H100=8}}
jobs:
  - {name: first, queue: interns, duration: 4h, gpus: 8, gpuModel: H100}
  - {name: second, queue: interns, submit: 10m, duration: 1h, gpus: 4, gpuModel: H100}
  - {name: flexible, queue: interns, submit: 20m, duration: 1h, gpus: 4, gpuModel: H100|L4}
expect:
  second: {startsAfter: 4h}
  flexible: {startsBy: 20m5s}
