description: A queue with many users gets no more than its share.
nodes: [{name: n, count: 2, gpus: 8}]
queues: [{name: a}, {name: b}]
jobs:
  - {name: a0, duration: 1h, count: 40, gpus: 2, queue: a, user: u0}
  - {name: a1, duration: 1h, count: 40, gpus: 2, queue: a, user: u1}
  - {name: a2, duration: 1h, count: 40, gpus: 2, queue: a, user: u2}
  - {name: a3, duration: 1h, count: 40, gpus: 2, queue: a, user: u3}
  - {name: a4, duration: 1h, count: 40, gpus: 2, queue: a, user: u4}
  - {name: a5, duration: 1h, count: 40, gpus: 2, queue: a, user: u5}
  - {name: b, duration: 1h, count: 40, every: 1s, submit: 10m, gpus: 2, queue: b}
expect: {b-39: {startsBy: 13h5m}}
