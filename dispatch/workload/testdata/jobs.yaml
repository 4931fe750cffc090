# One job of each kind. Every "future" is a field that no version of the API has yet.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: train, uid: u1}
spec:
  future: 1
  queue: research
  tasks:
    - name: ps
      replicas: 1
      template: &cpu
        spec:
          future: 2
          restartPolicy: Never
          nodeSelector: {zone: a}
          containers: [{name: pytorch, image: trainer}]
    - name: worker
      replicas: 4
      minAvailable: 2
      template: &gpu
        spec:
          priorityClassName: high
          schedulerName: volcano
          restartPolicy: Never
          containers: [{name: pytorch, image: trainer, future: 3, resources: {limits: {nvidia.com/gpu: 8}}}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
---
apiVersion: v1
kind: List
items:
  - apiVersion: kubeflow.org/v2beta1
    kind: MPIJob
    metadata:
      name: train
      annotations: {scheduling.volcano.sh/queue-name: research}
    spec:
      future: 4
      mpiReplicaSpecs:
        Worker: {replicas: 4, template: *gpu}
        Launcher: {template: *cpu}
  - apiVersion: kubeflow.org/v1
    kind: PyTorchJob
    metadata: {name: train}
    spec:
      runPolicy:
        schedulingPolicy: {minAvailable: 2, priorityClass: low}
      pytorchReplicaSpecs:
        Master: {template: *cpu}
        Worker: {replicas: 3, template: *gpu}
---
apiVersion: batch/v1
kind: Job
metadata: {name: train, uid: u2}
spec:
  future: 5
  parallelism: 8
  completions: 3
  template: *gpu
