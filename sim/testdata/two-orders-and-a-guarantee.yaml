description: A job with a guarantee has ordered a part of a node, and another job orders too.
until: 800
scheduler:
  actions: enqueue, allocate, backfill, gpuqueue-evict
  tiers:
  - plugins:
    - name: predicates
    - {name: gpuqueue, arguments: {fabricLabel: island, reclaimShare: true, evictBorrowers: true, minRunTime: 1800, holdAfter: 20m, keepForEachIdleGPU: {cpu: 2}}}
    - name: priority
    - name: gang
priorityClasses: {p1: 1, p2: 2}
nodes:
- {name: a, count: 1, gpus: 8, gpuModel: A, cpu: 32, labels: {island: east}}
- {name: c, count: 0, gpus: 8, gpuModel: A, cpu: 32, labels: {island: west}}
- {name: b, count: 2, gpus: 4, gpuModel: B, cpu: 16, pods: 110}
- {name: pa, count: 0, maxCount: 1, gpus: 8, gpuModel: A, cpu: 32, onDemandPrice: 9, bootTime: 2000, idleTime: 0}
- {name: pb, count: 0, maxCount: 1, gpus: 4, gpuModel: B, cpu: 16, otherPods: {cpu: 2}, onDemandPrice: 3, bootTime: 200}
queues:
- {name: dept, parent: root, weight: 2, deserved: {nvidia.com/gpu: 4}, reclaimable: false, annotations: {team: dept}}
- {name: q0, parent: dept, weight: 1, deserved: {nvidia.com/gpu: 0}, capability: {nvidia.com/gpu: 16}, annotations: {team: q0}}
- {name: q1, parent: dept, weight: 1, annotations: {team: q1, gpuqueue.io/deserved: A=0}}
- {name: q2, parent: root, weight: 2, deserved: {nvidia.com/gpu: 8}, guarantee: {resource: {nvidia.com/gpu: 4}}, annotations: {team: q2}}
- {name: q3, parent: root, weight: 2, deserved: {nvidia.com/gpu: 4}, annotations: {team: q3}}
jobs:
- {name: j0, queue: q0, user: u0, submit: 0, duration: 762, replicas: 2, gpus: 4, cpu: 1, count: 3, every: 700}
- {name: j1, queue: q1, user: u0, submit: 0, duration: 1143, replicas: 2, gpus: 1, cpu: 1}
- {name: j2, queue: q2, user: u0, submit: 1, duration: 1, replicas: 2, minAvailable: 1, gpus: 1, gpuModel: A, priorityClass: p1, timeLimit: 600}
