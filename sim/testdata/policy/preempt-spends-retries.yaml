description: A job is evicted until one more eviction would fail it.
nodes:
  - {name: gpu, count: 1, gpus: 8}
priorityClasses: {high: 1000, medium: 100}
jobs:
  - {name: low, duration: 10h, gpus: 8, maxRetry: 2}
  - {name: urgent, submit: 2h, duration: 1h, gpus: 8, priorityClass: high, count: 2, every: 3h}
expect:
  low: {phase: Completed, maxRestarts: 1}
  urgent-0: {phase: Completed, startsAfter: 2h, startsBy: 2h30s}
  urgent-1: {phase: Completed, startsAfter: 13h}
