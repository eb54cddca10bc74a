# The status of ResourceQuotas.
- name: a quota counts what is there already, and gives back what goes
  steps:
    - {get: /api/v1/namespaces/$ns/serviceaccounts/default, until: 200, only: []}
    - {get: /api/v1/namespaces/$ns/configmaps/kube-root-ca.crt, until: 200, only: []}
    - {post: /api/v1/namespaces/$ns/pods, body: {metadata: {name: a}, spec: {schedulerName: none, containers: [{name: app, image: app, resources: {limits: {cpu: 250m, memory: 1Gi}}}]}}, only: []}
    - {post: /api/v1/namespaces/$ns/services, body: {metadata: {name: a}, spec: {type: NodePort, ports: [{port: 80}]}}, only: []}
    - settle: 1
    - {post: /api/v1/namespaces/$ns/resourcequotas, body: {metadata: {name: q}, spec: {hard: {pods: "5", count/pods: "5", cpu: "1", limits.memory: 2Gi, configmaps: "5", resourcequotas: "5", services.nodeports: "5", requests.storage: 1Gi, count/jobs.batch: "1", count/things.example.com: "1", example.com/odd: "1"}}}, only: []}
    - settle: 3
    - {get: /api/v1/namespaces/$ns/resourcequotas/q, only: [status]}
    - {patch: /api/v1/namespaces/$ns/pods/a/status, body: {status: {phase: Succeeded}}, only: []}
    - {patch: /api/v1/namespaces/$ns/services/a, body: {spec: {type: ClusterIP}}, only: []}
    - settle: 3
    - {get: /api/v1/namespaces/$ns/resourcequotas/q, only: [status.used]}
    - {patch: /api/v1/namespaces/$ns/resourcequotas/q, body: {spec: {hard: {cpu: null, pods: "1"}}}, only: []}
    - settle: 2
    - {get: /api/v1/namespaces/$ns/resourcequotas/q, only: [status]}
