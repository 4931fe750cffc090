# `speech` has had the only node all night, and has more jobs waiting. `vision` has had nothing, so it goes next.
description: A queue that has had little goes before an older backlog.
nodes:
  - {name: a100, gpus: 8, gpuModel: A100}
queues:
  - {name: speech}
  - {name: vision}
jobs:
  - {name: ablation, queue: speech, count: 12, duration: 2h, gpus: 8}
  - {name: segment, queue: vision, submit: 9h, duration: 2h, gpus: 8}
expect:
  segment: {startsBy: 10h1m}
