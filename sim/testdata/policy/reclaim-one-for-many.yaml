description: One older job goes in place of four younger ones that together lose more, among many candidates.
nodes:
  - {name: gpu, count: 8, gpus: 8}
queues:
  - {name: a, deserved: {nvidia.com/gpu: 4}}
  - {name: b, deserved: {nvidia.com/gpu: 0}}
jobs:
  - {name: bulk, queue: b, duration: 20h, gpus: 1, count: 56}
  - {name: large, queue: b, submit: 9h, duration: 20h, gpus: 4}
  - {name: small, queue: b, submit: 8h, duration: 20h, gpus: 1, count: 4}
  - {name: claimant, queue: a, submit: 12h, duration: 1h, gpus: 4}
expect:
  claimant: {phase: Completed, startsAfter: 12h, startsBy: 12h30s}
  small-0: {phase: Completed, maxRestarts: 0}
  small-3: {phase: Completed, maxRestarts: 0}
  bulk-0: {phase: Completed, maxRestarts: 0}
  bulk-55: {phase: Completed, maxRestarts: 0}
