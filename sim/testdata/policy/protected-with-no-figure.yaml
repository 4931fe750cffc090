description: Where a queue names nothing, jobs that are not preemptable may fill the cluster.
nodes:
  - {name: gpu, count: 2, gpus: 8}
queues:
  - {name: a}
  - {name: b}
jobs:
  - {name: other, queue: b, duration: 1m, gpus: 0}
  - {name: safe, queue: a, duration: 10h, gpus: 8, count: 2, annotations: {volcano.sh/preemptable: 'false'}}
expect:
  safe-1: {phase: Completed, startsBy: 30s}
