description: A job that waits in a queue that closes starts only when it opens again.
nodes:
  - {name: gpu, count: 1, gpus: 8}
queues:
  - {name: a}
events:
  - {at: 30m, queue: {name: a, closed: true}}
  - {at: 5h, queue: {name: a, closed: false}}
jobs:
  - {name: first, queue: a, duration: 1h, gpus: 8}
  - {name: second, queue: a, submit: 1m, duration: 1h, gpus: 8}
expect:
  first: {phase: Completed, maxRestarts: 0}
  second: {phase: Completed, startsAfter: 5h, startsBy: 5h30s}
