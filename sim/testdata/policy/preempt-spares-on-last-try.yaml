description: Priority takes the spare pods of a job with no retries left, and no more.
nodes:
  - {name: gpu, count: 2, gpus: 8}
priorityClasses: {high: 1000, medium: 100}
jobs:
  - {name: elastic, duration: 10h, replicas: 2, gpus: 8, minAvailable: 1, maxRetry: 1}
  - {name: urgent, submit: 2h, duration: 9h, gpus: 8, count: 2, priorityClass: high}
expect:
  urgent-0: {phase: Completed, startsAfter: 2h, startsBy: 2h30s}
  urgent-1: {phase: Completed, startsAfter: 10h, startsBy: 10h30s}
  elastic: {phase: Completed, maxRestarts: 0}
