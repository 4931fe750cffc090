description: Priority evicts nobody in another queue.
nodes:
  - {name: gpu, count: 1, gpus: 8}
queues:
  - {name: a, priority: 10}
  - {name: b}
priorityClasses: {high: 1000, medium: 100}
jobs:
  - {name: low, queue: b, duration: 10h, gpus: 8}
  - {name: urgent, queue: a, submit: 2h, duration: 1h, gpus: 8, priorityClass: high}
expect:
  low: {phase: Completed, maxRestarts: 0}
  urgent: {phase: Completed, startsAfter: 10h, startsBy: 10h30s}
