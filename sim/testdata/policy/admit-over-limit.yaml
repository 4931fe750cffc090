description: A job larger than its queue's limit does not keep the queue waiting.
nodes:
  - {name: gpu, count: 4, gpus: 8}
queues:
  - {name: a, capability: {nvidia.com/gpu: 8}}
jobs:
  - {name: huge, queue: a, duration: 1h, replicas: 2, gpus: 8}
  - {name: late, queue: a, submit: 9h, duration: 20h, gpus: 8}
expect:
  huge: {phase: Pending}
  late: {phase: Completed, startsAfter: 9h, startsBy: 9h30s}
