description: A job ends within its queue's share by displacing a lesser one, and reclaims the rest.
nodes:
  - {name: gpu, count: 3, gpus: 8}
queues:
  - {name: a, deserved: {nvidia.com/gpu: 16}}
  - {name: b, deserved: {nvidia.com/gpu: 8}}
priorityClasses: {high: 1000, medium: 100}
jobs:
  - {name: low, queue: a, duration: 10h, gpus: 8}
  - {name: old, queue: b, duration: 10h, gpus: 8}
  - {name: young, queue: b, submit: 30m, duration: 10h, gpus: 8}
  - {name: urgent, queue: a, submit: 2h, duration: 1h, replicas: 2, gpus: 8, priorityClass: high}
expect:
  urgent: {phase: Completed, startsAfter: 2h, startsBy: 2h30s}
  old: {phase: Completed, maxRestarts: 0}
