apiVersion: v1
kind: List
items:
  - apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {name: "${{ name }}-vc"}
    spec:
      tasks:
        - name: worker
          replicas: 2
          template: &template
            spec:
              schedulerName: volcano
              restartPolicy: Never
              containers:
                - {name: pytorch, image: trainer, resources: {limits: {cpu: 1, nvidia.com/gpu: "${{ gpus }}"}}}
  - apiVersion: kubeflow.org/v2beta1
    kind: MPIJob
    metadata: {name: "${{ name }}-mpi"}
    spec:
      mpiReplicaSpecs: {Launcher: {template: *template}, Worker: {replicas: 1, template: *template}}
  - apiVersion: kubeflow.org/v1
    kind: PyTorchJob
    metadata: {name: "${{ name }}-torch"}
    spec:
      pytorchReplicaSpecs: {Master: {template: *template}, Worker: {template: *template}}
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: "${{ name }}-batch"}
    spec: {parallelism: 2, completions: 2, backoffLimit: 0, template: *template}
