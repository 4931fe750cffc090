# A moment in a busy cluster. Each job declares its true duration, which is all that an import can know of it.
nodes:
  - {name: h100, count: 3, gpus: 8, gpuModel: H100, cpu: 96, memory: 1Ti}
  - {name: l4, count: 1, gpus: 4, gpuModel: L4, cpu: 48, memory: 192Gi, otherPods: {gpus: 1, pods: 1},
     taints: [{key: dedicated, value: infer, effect: NoSchedule}]}
  - {name: a100, count: 1, gpus: 8, gpuModel: A100, cpu: 96, memory: 1Ti, cordoned: true}
queues:
  - {name: research, weight: 2, deserved: {nvidia.com/gpu: 8}}
  - {name: prod, weight: 1, deserved: {nvidia.com/gpu: 16}, capability: {nvidia.com/gpu: 20}}
priorityClasses: {high: 1000}
jobs:
  - {name: a, queue: research, duration: 9h, replicas: 2, gpus: 8, running: {for: 2h, nodes: [h100-0, h100-1]}}
  - {name: b, queue: research, duration: 4h, gpus: 4, running: {for: 3h, nodes: [h100-2]}}
  - {name: c, queue: prod, duration: 50m, gpus: 8, gpuModel: H100}
  - {name: d, queue: prod, duration: 70m, gpus: 8, gpuModel: H100, priorityClass: high}
  - {name: e, queue: prod, duration: 35m, gpus: 3, gpuModel: L4, tolerations: [{key: dedicated, operator: Exists}]}
  - {name: f, queue: prod, duration: 20m, gpus: 1, gpuModel: L4, tolerations: [{key: dedicated, operator: Exists}]}
  - {name: g, queue: research, duration: 25m, gpus: 1, gpuModel: L4}
  - {name: h, queue: research, duration: 45m, gpus: 2, gpuModel: A100}
  - {name: i, queue: research, duration: 15m, gpus: 2, gpuModel: A100|H100}
