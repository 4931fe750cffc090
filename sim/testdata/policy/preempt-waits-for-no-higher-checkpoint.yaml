description: A claim does not wait for the checkpoint of a job that it would not evict.
nodes: [{name: n, count: 2, gpus: 8}]
priorityClasses: {high: 1000, mid: 100, low: 10}
jobs:
  - {name: low, gpus: 8, duration: 40h, priorityClass: low}
  - {name: mid, gpus: 8, duration: 40h, priorityClass: mid, checkpoint: 4h}
  - {name: hi, submit: 7h50m, gpus: 8, duration: 1h, priorityClass: high}
expect: {hi: {startsBy: 7h51m}, mid: {maxRestarts: 0}}
