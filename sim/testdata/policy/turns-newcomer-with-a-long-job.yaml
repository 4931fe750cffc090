description: One who has had nothing gets a turn behind a backlog, though it declares a longer run.
nodes: [{name: n, count: 1, gpus: 8}]
queues: [{name: a}, {name: b}]
jobs:
  - {name: a, duration: 10m, count: 360, gpus: 4, queue: a, timeLimit: 10m}
  - {name: b, duration: 2h, submit: 2h5m, gpus: 4, queue: b, timeLimit: 2h}
expect: {b: {startsBy: 3h15m}}
