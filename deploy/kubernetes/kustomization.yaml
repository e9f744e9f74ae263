# Set the image and the options below, then: kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

images:
  - name: driftset
    newTag: 0.3.2

# A change here gives the ConfigMap a new name, which restarts the pods. Secrets such as
# DRIFTSET_SASL_PASSWORD go in a Secret named `driftset`, which the pods read if it exists.
configMapGenerator:
  - name: driftset
    literals:
      - DRIFTSET_BROKER=kafka:9092
      - DRIFTSET_TOPIC=transactions
      - DRIFTSET_HTTP=0.0.0.0:6066
      - DRIFTSET_LOG_FORMAT=json

resources:
  - miner.yaml
  - genetic.yaml
  - dashboard.yaml

patches:
  - path: every-pod.yaml
    target:
      kind: Deployment
  - path: worker-pod.yaml
    target:
      name: driftset-(miner|genetic)
