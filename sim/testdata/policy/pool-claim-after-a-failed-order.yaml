description: A job whose nodes never came gets the whole of its time to start, once it has evicted for other ones.
priorityClasses: {high: 10}
scheduler:
  actions: enqueue, allocate, backfill, gpuqueue-evict
  tiers:
    - plugins: [{name: predicates}, {name: gpuqueue, arguments: {growablePools: [H100]}}, {name: priority}, {name: gang}]
nodes: [{name: own, gpus: 8, gpuModel: H100}]
queues: [{name: team}]
jobs:
  - {name: running, queue: team, gpus: 8, duration: 2d, running: {for: 1d, nodes: [own-0]}}
  - {name: urgent, queue: team, submit: 1m, gpus: 8, duration: 1h, priorityClass: high}
expect: {urgent: {startsBy: 31m10s}, running: {maxRestarts: 1}}
