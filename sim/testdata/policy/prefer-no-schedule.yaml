description: A node that prefers no pods is used last.
nodes:
  - {name: a, count: 1, gpus: 8, labels: {zone: a}, taints: [{key: spare, effect: PreferNoSchedule}]}
  - {name: b, count: 1, gpus: 8}
jobs:
  - {name: first, duration: 5h, gpus: 8}
  - {name: picky, submit: 1m, duration: 1h, gpus: 8, nodeSelector: {zone: a}}
expect:
  picky: {phase: Completed, startsAfter: 1m, startsBy: 1m30s}
