description: A job that is not preemptable does not grow past what its queue deserves.
nodes:
  - {name: gpu, count: 2, gpus: 8}
queues:
  - {name: a, deserved: {nvidia.com/gpu: 8}}
  - {name: b, deserved: {nvidia.com/gpu: 8}}
jobs:
  - {name: safe, queue: b, duration: 10h, replicas: 2, gpus: 8, minAvailable: 1, annotations: {volcano.sh/preemptable: 'false'}}
  - {name: owner, queue: a, submit: 2h, duration: 1h, gpus: 8}
expect:
  owner: {phase: Completed, startsAfter: 2h, startsBy: 2h30s}
  safe: {phase: Completed, maxRestarts: 0}
