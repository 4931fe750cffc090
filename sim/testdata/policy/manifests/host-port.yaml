apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: apart}
spec:
  tasks:
    - name: worker
      replicas: 2
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: trainer
              ports: [{containerPort: 29500, hostPort: 29500}]
              resources: {requests: {nvidia.com/gpu: 4}, limits: {nvidia.com/gpu: 4}}
