description: A later backlog gets half of the cluster at once.
nodes:
  - {name: gpu, count: 4, gpus: 8}
queues:
  - {name: a}
  - {name: b}
jobs:
  - {name: a, queue: a, duration: 30m, gpus: 8, count: 40}
  - {name: b, queue: b, submit: 20m, duration: 30m, gpus: 8, count: 8}
expect:
  b-7: {phase: Completed, startsBy: 2h1m}
