description: Preferred affinity decides between equal nodes.
nodes:
  - {name: a, count: 1, gpus: 8, labels: {zone: a}}
  - {name: b, count: 1, gpus: 8, labels: {zone: b}}
jobs:
  - {name: fussy, duration: 5h, gpus: 8, nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: zone, operator: In, values: [b]}]}}]}}
  - {name: picky, submit: 1m, duration: 1h, gpus: 8, nodeSelector: {zone: a}}
expect:
  picky: {phase: Completed, startsAfter: 1m, startsBy: 1m30s}
