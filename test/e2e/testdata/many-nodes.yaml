description: A gang finds the few nodes that are planned for it, among more than Volcano looks at for one pod.
nodes:
  - {name: l4, count: 140, gpus: 1, gpuModel: L4}
  - {name: h100, count: 10, gpus: 8, gpuModel: H100}
queues:
  - {name: research, annotations: {gpuqueue.io/capability: L4=4}}
jobs:
  - {name: gang, queue: research, submit: 0, duration: 1h, replicas: 30, gpus: 1}
until: 2m
expect:
  gang: {phase: Running}
