nodes:
  - {name: h100, gpus: 8, gpuModel: H100}
  - {name: l4, gpus: 4, gpuModel: L4}
queues:
  - {name: org, capability: {nvidia.com/gpu: 10}}
  - name: research
    parent: org
    deserved: {nvidia.com/gpu: 6}
    annotations: {gpuqueue.io/deserved: H100=4, gpuqueue.io/capability: L4=1}
