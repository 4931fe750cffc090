description: Jobs that are not preemptable stay within a model's figure.
nodes:
  - {name: fast, count: 2, gpus: 8, gpuModel: H100}
  - {name: slow, count: 1, gpus: 8, gpuModel: L4}
queues:
  - {name: a, annotations: {gpuqueue.io/deserved: 'H100=8'}}
jobs:
  - {name: safe, queue: a, duration: 2h, gpus: 8, count: 2, gpuModel: H100, annotations: {volcano.sh/preemptable: 'false'}}
  - {name: cheap, queue: a, submit: 1m, duration: 1h, gpus: 8, gpuModel: L4, annotations: {volcano.sh/preemptable: 'false'}}
expect:
  safe-0: {phase: Completed, startsBy: 30s}
  safe-1: {phase: Completed, startsAfter: 2h, startsBy: 2h30s}
  cheap: {phase: Completed, startsAfter: 1m, startsBy: 1m30s}
