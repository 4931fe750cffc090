description: Jobs that an eviction would fail are safe up to what their queue deserves.
nodes:
  - {name: a, count: 2, gpus: 8, labels: {zone: a}}
  - {name: b, count: 1, gpus: 8, labels: {zone: b}}
queues:
  - {name: a, deserved: {nvidia.com/gpu: 16}}
  - {name: b, deserved: {nvidia.com/gpu: 8}}
jobs:
  - {name: brittle, queue: b, duration: 10h, gpus: 8, count: 2, maxRetry: 1, nodeSelector: {zone: a}}
  - {name: other, queue: b, duration: 10h, gpus: 8, nodeSelector: {zone: b}}
  - {name: claimant, queue: a, submit: 2h, duration: 1h, replicas: 2, gpus: 8, nodeSelector: {zone: a}}
expect:
  claimant: {phase: Completed, startsAfter: 10h, startsBy: 10h30s}
  brittle-0: {phase: Completed, maxRestarts: 0}
  brittle-1: {phase: Completed, maxRestarts: 0}
  other: {phase: Completed, maxRestarts: 0}
