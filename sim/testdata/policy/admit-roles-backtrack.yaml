description: The gang fits only if its largest pod leaves the tightest node to a role that can use no other.
nodes:
  - {name: small, count: 1, gpus: 4, labels: {disk: ssd}}
  - {name: big, count: 1, gpus: 8}
jobs:
  - {name: gang, duration: 1h, tasks: [{name: trainer, gpus: 4}, {name: loader, gpus: 2, nodeSelector: {disk: ssd}}]}
expect:
  gang: {phase: Completed, startsBy: 30s}
