description: Priority does not evict jobs that are marked, are the system's, or would fail.
nodes:
  - {name: gpu, count: 4, gpus: 8}
priorityClasses: {high: 1000, medium: 100}
jobs:
  - {name: marked, duration: 10h, gpus: 8, annotations: {volcano.sh/preemptable: 'false'}}
  - {name: system, duration: 10h, gpus: 8, namespace: kube-system}
  - {name: fails, duration: 10h, gpus: 8, onEviction: failJob}
  - {name: last-try, duration: 10h, gpus: 8, maxRetry: 1}
  - {name: urgent, submit: 2h, duration: 1h, gpus: 8, priorityClass: high}
expect:
  marked: {phase: Completed, maxRestarts: 0}
  system: {phase: Completed, maxRestarts: 0}
  fails: {phase: Completed, maxRestarts: 0}
  last-try: {phase: Completed, maxRestarts: 0}
  urgent: {phase: Completed, startsAfter: 10h, startsBy: 10h30s}
