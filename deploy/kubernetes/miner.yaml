# Reads the input and keeps the windows. All state is in Kafka, so there is no volume to keep.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: driftset-miner
spec:
  replicas: 2
  strategy:
    type: Recreate # miners with different options must not run side by side
  selector:
    matchLabels: {app: driftset, role: miner}
  template:
    metadata:
      labels: {app: driftset, role: miner}
    spec:
      containers:
        - name: driftset
          image: driftset
          args: [worker, --role, miner]
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 2Gi}
