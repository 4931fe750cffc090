description: No eviction when a node frees before the victim could leave.
nodes: [{name: n, count: 2, gpus: 8}]
jobs:
  - {name: brief, gpus: 8, duration: 1h5m, timeLimit: 1h5m, priorityClass: high}
  - {name: slow, gpus: 8, duration: 20h, terminationGrace: 1h}
  - {name: urgent, gpus: 8, duration: 1h, submit: 1h, priorityClass: high}
expect: {slow: {maxRestarts: 0}, urgent: {startsBy: 1h7m}}
priorityClasses: {high: 1000}
