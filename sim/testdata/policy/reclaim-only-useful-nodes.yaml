description: A cheap job on a node that the claimant cannot use stays.
nodes:
  - {name: open, count: 1, gpus: 8}
  - {name: dedicated, count: 1, gpus: 8, labels: {use: infer}, taints: [{key: dedicated, effect: NoSchedule}]}
queues:
  - {name: a, deserved: {nvidia.com/gpu: 8}}
  - {name: b, deserved: {nvidia.com/gpu: 0}}
jobs:
  - {name: dear, queue: b, duration: 10h, gpus: 8}
  - {name: cheap, queue: b, submit: 1h, duration: 10h, gpus: 8, tolerations: [{key: dedicated, operator: Exists}]}
  - {name: claimant, queue: a, submit: 2h, duration: 1h, gpus: 8}
expect:
  claimant: {phase: Completed, startsAfter: 2h, startsBy: 2h30s}
  cheap: {phase: Completed, maxRestarts: 0}
