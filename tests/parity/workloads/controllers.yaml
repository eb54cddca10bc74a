- selector: &selector {matchLabels: {app: a}}
  metadata: &labelled {labels: {app: a}}
  containers: &containers [{name: c, image: app}]
  template: &template {metadata: *labelled, spec: {containers: *containers}}
  deployment: &deployment /apis/apps/v1/namespaces/$ns/deployments/a
  counts: &counts [status.replicas, status.updatedReplicas, status.availableReplicas, status.unavailableReplicas]
- name: a stalled rollout is scaled in proportion
  steps:
    - post: /apis/apps/v1/namespaces/$ns/deployments
      body: {metadata: {name: a}, spec: {replicas: 10, selector: *selector, template: *template, strategy: {rollingUpdate: {maxSurge: 3, maxUnavailable: 2}}}}
      only: []
    - {settle: 8}
    - {patch: *deployment, body: {spec: {template: {spec: {nodeSelector: {missing: label}}}}}, only: []}
    - {settle: 4}
    - {get: *deployment, only: *counts}
    - {patch: *deployment, body: {spec: {replicas: 15}}, only: []}
    - {settle: 4}
    - {get: *deployment, only: *counts}
    - {patch: *deployment, body: {spec: {replicas: 7}}, only: []}
    - {settle: 4}
    - {get: *deployment, only: *counts}
    - {patch: *deployment, body: {spec: {replicas: 22}}, only: []}
    - {settle: 4}
    - {get: *deployment, only: *counts}
- name: an indexed Job completes
  steps:
    - post: /apis/batch/v1/namespaces/$ns/jobs
      body: {metadata: {name: a}, spec: {completions: 3, parallelism: 3, completionMode: Indexed, template: {spec: {restartPolicy: Never, containers: *containers}}}}
      only: []
    - {settle: 7}
    - get: /apis/batch/v1/namespaces/$ns/jobs/a
      only: [status.succeeded, status.completedIndexes, status.conditions.*.type, status.conditions.*.reason, status.conditions.*.message]
- name: the scheduler says why a Pod fits nowhere
  steps:
    - {settle: 1}
    - {post: /api/v1/namespaces/$ns/pods, body: {metadata: {name: a}, spec: {containers: [{name: c, image: app, resources: {requests: {cpu: "1000"}}}]}}, only: []}
    - {post: /api/v1/namespaces/$ns/pods, body: {metadata: {name: b}, spec: {containers: *containers, volumes: [{name: v, persistentVolumeClaim: {claimName: absent}}]}}, only: []}
    - {settle: 3}
    - {get: /api/v1/namespaces/$ns/pods, only: [items.*.status.conditions]}
