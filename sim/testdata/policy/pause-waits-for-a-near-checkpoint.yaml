description: A job that is two minutes from its checkpoint is paused after it.
nodes:
  - {name: gpu, count: 1, gpus: 8}
jobs:
  - {name: long, duration: 20h, timeLimit: 1d, gpus: 8, checkpoint: 1h, pausable: true}
  - {name: short, submit: 118m, duration: 5m, timeLimit: 5m, gpus: 8}
expect:
  short: {startsBy: 2h12m}
x-judge:
  summary: {pauses: [1, 1]}
  finishes: {long: [20h5m, 20h20m]}
