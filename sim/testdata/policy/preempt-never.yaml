description: A job whose class never preempts waits.
nodes:
  - {name: gpu, count: 1, gpus: 8}
priorityClasses: {high: 1000, medium: 100}
jobs:
  - {name: low, duration: 10h, gpus: 8}
  - {name: polite, submit: 2h, duration: 1h, gpus: 8, priorityClass: high, neverPreempts: true}
expect:
  low: {phase: Completed, maxRestarts: 0}
  polite: {phase: Completed, startsAfter: 10h, startsBy: 10h30s}
