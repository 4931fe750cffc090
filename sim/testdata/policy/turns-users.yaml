description: Users inside a queue take turns.
nodes:
  - {name: gpu, count: 1, gpus: 8}
jobs:
  - {name: heavy, duration: 1h, gpus: 8, count: 30, user: heavy}
  - {name: light, submit: 10h30m, duration: 1h, gpus: 8, user: light}
expect:
  light: {phase: Completed, startsBy: 11h1m}
