name: ml-platform
description: A week of generated jobs from three teams.
nodes:
  - {name: h100, count: 16, gpus: 8, gpuModel: H100, hourlyPrice: 24}
  - {name: l4, count: 3, gpus: 4, gpuModel: L4, hourlyPrice: 3.5}
queues:
  - {name: research, deserved: {nvidia.com/gpu: 72}}
  - {name: vision, deserved: {nvidia.com/gpu: 40}}
  - {name: product, deserved: {nvidia.com/gpu: 28}}
defaults: {gpuModel: H100, checkpoint: 1h}
workloads:
  - name: research
    defaults: {queue: research}
    generate:
      perHour: 2.2
      for: 7d
      dailyCycle: 0.6
      mix:
        - {weight: 50, gpus: 1, duration: 40m, durationP95: 5h, timeLimit: 8h}
        - {weight: 30, gpus: 8, duration: 1h30m, durationP95: 8h, timeLimit: 12h}
        - {weight: 7, replicas: 2, gpus: 8, duration: 4h, durationP95: 12h, timeLimit: 16h}
        - {weight: 1.5, replicas: 6, gpus: 8, duration: 8h, durationP95: 20h, timeLimit: 24h}
  - name: vision
    defaults: {queue: vision}
    generate:
      perHour: 3
      for: 7d
      dailyCycle: 0.6
      mix:
        - {weight: 6, gpus: 1, duration: 1h, durationP95: 6h, timeLimit: 8h}
        - {weight: 3, gpus: 4, duration: 2h, durationP95: 8h, timeLimit: 12h}
        - {weight: 1, gpus: 8, duration: 4h, durationP95: 12h, timeLimit: 16h}
  - name: product
    defaults: {queue: product}
    generate:
      perHour: 6
      for: 7d
      dailyCycle: 0.4
      mix:
        - {weight: 7, gpus: 1, gpuModel: L4, duration: 1h, durationP95: 4h, timeLimit: 6h}
        - {weight: 3, gpus: 2, duration: 2h, durationP95: 6h, timeLimit: 8h}
