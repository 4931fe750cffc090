description: An urgent job evicts from its own queue, and spares the job that is marked not preemptable.
nodes:
  - {name: gpu, count: 2, gpus: 8}
queues:
  - {name: research}
priorityClasses: {urgent: 1000, routine: 10}
jobs:
  - {name: routine, queue: research, submit: 0, duration: 9h, replicas: 2, gpus: 4, priorityClass: routine, terminationGrace: 2}
  - {name: marked, queue: research, submit: 1m, duration: 9h, gpus: 8, priorityClass: routine, annotations: {volcano.sh/preemptable: "false"}}
  - {name: urgent, queue: research, submit: 2m, duration: 5m, gpus: 8, priorityClass: urgent}
until: 10m
expect:
  urgent: {phase: Completed, startsBy: 2m10s}
  marked: {maxRestarts: 0}
  routine: {phase: Running, maxRestarts: 1}
