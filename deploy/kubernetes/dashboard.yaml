# It asks for no password, so it listens only inside its pod and has no Service:
# kubectl port-forward deployment/driftset-dashboard 8080
apiVersion: apps/v1
kind: Deployment
metadata:
  name: driftset-dashboard
spec:
  replicas: 1
  selector:
    matchLabels: {app: driftset, role: dashboard}
  template:
    metadata:
      labels: {app: driftset, role: dashboard}
    spec:
      containers:
        - name: driftset
          image: driftset
          args: [dashboard]
          resources:
            requests: {cpu: 100m, memory: 1Gi}
            limits: {memory: 1Gi}
          readinessProbe:
            exec:
              command: [python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8080/healthz')"]
            timeoutSeconds: 5
