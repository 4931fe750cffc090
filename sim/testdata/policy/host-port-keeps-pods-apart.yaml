description: Pods with a host port need a node each, so their gang waits although one idle node has all its GPUs.
nodes: [{name: gpu, count: 2, gpus: 8}]
jobs:
  - {name: first, duration: 1h, gpus: 8}
  - {manifest: manifests/host-port.yaml, submit: 1m, duration: 1h}
expect:
  apart: {phase: Completed, startsAfter: 1h, startsBy: 61m}
