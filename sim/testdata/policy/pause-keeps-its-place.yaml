description: A job paused for 20 minutes resumes before a job submitted after the pause that cannot be paused and is no shorter.
nodes: [{name: n, count: 1, gpus: 8}]
jobs:
  - {name: long, gpus: 8, duration: 1d, timeLimit: 1d, checkpoint: 30m, pausable: true}
  - {name: short, gpus: 8, duration: 20m, submit: 10h10m, timeLimit: 20m}
  - {name: other, gpus: 8, duration: 7d, submit: 10h40m, timeLimit: 7d}
expect: {other: {startsAfter: 1d}}
x-judge: {finishes: {long: [1d, 1d2h]}}
