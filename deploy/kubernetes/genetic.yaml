# The genetic search, on cores of its own.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: driftset-genetic
spec:
  replicas: 1
  selector:
    matchLabels: {app: driftset, role: genetic}
  template:
    metadata:
      labels: {app: driftset, role: genetic}
    spec:
      containers:
        - name: driftset
          image: driftset
          args: [worker, --role, genetic]
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 1Gi}
