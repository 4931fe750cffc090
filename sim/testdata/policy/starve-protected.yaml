description: A gang that is not preemptable gets its turn behind a stream that is not either.
nodes:
  - {name: gpu, count: 4, gpus: 8}
queues:
  - {name: a, deserved: {nvidia.com/gpu: 16}}
jobs:
  - {name: small, queue: a, duration: 1h, gpus: 2, count: 200, every: 10m, annotations: {volcano.sh/preemptable: 'false'}}
  - {name: gang, queue: a, submit: 1h5m, duration: 1h, replicas: 2, gpus: 8, annotations: {volcano.sh/preemptable: 'false'}}
expect:
  gang: {phase: Completed, startsBy: 6h30m}
