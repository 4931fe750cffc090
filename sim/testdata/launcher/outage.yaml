nodes:
  - {name: h100, gpus: 8, gpuModel: H100}
events:
  - {at: 1h, fail: h100, for: 10m}
