description: A department with many queues gets no more than one with a single queue.
nodes:
  - {name: gpu, count: 4, gpus: 8}
queues:
  - {name: east}
  - {name: west}
  - {name: e1, parent: east}
  - {name: e2, parent: east}
  - {name: e3, parent: east}
  - {name: w, parent: west}
jobs:
  - {name: e1, queue: e1, duration: 30m, gpus: 8, count: 10}
  - {name: e2, queue: e2, duration: 30m, gpus: 8, count: 10}
  - {name: e3, queue: e3, duration: 30m, gpus: 8, count: 10}
  - {name: w, queue: w, duration: 30m, gpus: 8, count: 8}
expect:
  w-7: {phase: Completed, startsBy: 2h1m}
