description: With no role minimums, any pods may make up the job's minimum.
nodes:
  - {name: gpu, count: 1, gpus: 4}
jobs:
  - {name: mixed, duration: 1h, minAvailable: 2, tasks: [{name: big, replicas: 2, minAvailable: 0, gpus: 8}, {name: small, replicas: 2, minAvailable: 0, gpus: 2}]}
expect:
  mixed: {phase: Completed, startsBy: 30s}
