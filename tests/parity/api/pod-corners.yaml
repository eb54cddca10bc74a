# Behaviour of Pods, workloads, volumes and autoscalers that the API reference does not tell.
- pods: &pods /api/v1/namespaces/$ns/pods
  pod: &pod /api/v1/namespaces/$ns/pods/a
  plain: &plain {metadata: {name: a}, spec: {containers: [{name: c, image: "i:1"}]}}
  template: &template {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: "i:1"}]}}
  once: &once {spec: {restartPolicy: Never, containers: [{name: c, image: "i:1"}]}}

- name: only a well-formed image that is untagged or latest is always pulled
  steps:
    - post: *pods
      body: *plain
      set:
        /spec/containers:
          - {name: a, image: "localhost:5000/a"}
          - {name: b, image: "a__b/c---d.e:latest"}
          - {name: c, image: "a.io/B"}
          - {name: d, image: "a:latest@sha256:00"}
          - {name: e, image: "a:b/c"}
      only: [spec.containers.*.imagePullPolicy]

- name: fields behind closed feature gates are dropped, and an image volume takes its mounts with it
  steps:
    - post: *pods
      body: *plain
      set:
        /spec/hostnameOverride: x
        /spec/volumes: [{name: v, image: {reference: r}}, {name: w}]
        /spec/containers/0/volumeMounts: [{name: v, mountPath: /v}]
        /spec/containers/0/restartPolicy: Never
        /spec/containers/0/lifecycle: {stopSignal: SIGINT}
      only: [spec]

- name: a mount of an invalid volume is not found
  steps:
    - post: *pods
      body: *plain
      set:
        /spec/volumes: [{name: v, secret: {}}, {name: w, emptyDir: {}, downwardAPI: {}}]
        /spec/containers/0/volumeMounts: [{name: v, mountPath: /v, subPath: ../x}]

- name: a Pod's own resources default from its containers' peak, sidecars included
  steps:
    - post: *pods
      body: *plain
      set:
        /spec/resources: {limits: {cpu: 1, memory: 1Gi}}
        /spec/containers/0/resources: {requests: {cpu: 100m}, limits: {memory: 1Mi, hugepages-2Mi: 2Mi}}
        /spec/initContainers:
          - {name: s, image: i, restartPolicy: Always, resources: {requests: {cpu: 50m}}}
          - {name: i, image: i, resources: {requests: {cpu: 300m}}}
      only: [spec.resources, status.qosClass]

- name: label keys become requirements on the new Pod's own labels
  steps:
    - post: *pods
      body: *plain
      set:
        /metadata/labels: {a: b, c: d}
        /spec/affinity/podAffinity/requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: t, labelSelector: {}, matchLabelKeys: [a, absent], mismatchLabelKeys: [c]}
      only: [spec.affinity]

- name: a Pod is warned of clashing ports, hidden variables, overlapping files and deprecated labels
  steps:
    - post: *pods
      body: *plain
      set:
        /spec/nodeSelector: {beta.kubernetes.io/os: linux}
        /spec/containers/0/ports: [{containerPort: 80}, {containerPort: 80, hostPort: 80}]
        /spec/containers/0/env: [{name: A, value: a}, {name: A, value: "$(A):b"}, {name: A, value: c}]
        /spec/volumes: [{name: v, secret: {secretName: s, items: [{key: k, path: a}, {key: k, path: a/b}]}}]
      only: []

- name: an AppArmor annotation fills the container's field, and stays for life
  steps:
    - post: *pods
      body: *plain
      set: {/metadata/annotations: {container.apparmor.security.beta.kubernetes.io/c: localhost/x}}
      only: [spec.containers.*.securityContext]
    - {patch: *pod, body: {metadata: {annotations: null}}}

- name: a refused Pod update shows a diff, and a quantity in another notation is no change
  steps:
    - {post: *pods, body: *plain, set: {/spec/containers/0/resources: {limits: {memory: 1Gi}}}, as: a, only: []}
    - {put: *pod, body: "${a}", set: {/spec/containers/0/args: ['{"x": [1]}'], /spec/hostPID: true}}
    - {put: *pod, body: "${a}", set: {/spec/containers/0/resources/limits/memory: "1073741824"}, only: [metadata.generation]}

- name: resize needs a node that reports resources, and cannot change the resize policy
  steps:
    - {post: *pods, body: *plain, set: {/spec/containers/0/resources: {requests: {cpu: 1}}}, only: []}
    - patch: &resize /api/v1/namespaces/$ns/pods/a/resize
      type: strategic
      body: {spec: {containers: [{name: c, resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]}]}}
    - {patch: /api/v1/namespaces/$ns/pods/a/status, body: {status: {containerStatuses: [{name: c, state: {running: {}}}]}}, only: []}
    - {patch: *resize, type: strategic, body: {spec: {containers: [{name: c, resources: {requests: {cpu: 2}}}]}}}

- name: a container that will not restart stays terminated
  steps:
    - {post: *pods, body: *plain, set: {/spec/restartPolicy: Never}, only: []}
    - patch: &status /api/v1/namespaces/$ns/pods/a/status
      body: {status: {containerStatuses: [{name: c, state: {terminated: {exitCode: 1}}}]}}
      only: []
    - {patch: *status, body: {status: {containerStatuses: [{name: c, state: {running: {}}}]}}}

- name: a binding's UID is a precondition
  steps:
    - {post: *pods, body: *plain, only: []}
    - {post: /api/v1/namespaces/$ns/pods/a/binding, body: {metadata: {name: a, uid: other}, target: {name: node}}}

- name: an eviction may be of policy/v1beta1, and the server owns what it takes from the budget
  steps:
    - {post: *pods, body: *plain, set: {/spec/nodeName: node}, only: []}
    - {patch: *status, body: {status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}, only: []}
    - {post: /apis/policy/v1/namespaces/$ns/poddisruptionbudgets, body: {metadata: {name: b}, spec: {selector: {}}}, only: []}
    - patch: /apis/policy/v1/namespaces/$ns/poddisruptionbudgets/b/status
      body: {status: {observedGeneration: 1, disruptionsAllowed: 1}}
      only: []
    - {post: /api/v1/namespaces/$ns/pods/a/eviction, body: {apiVersion: policy/v1beta1, kind: Eviction, metadata: {name: a}}}
    - {get: /apis/policy/v1/namespaces/$ns/poddisruptionbudgets/b, only: [status, metadata.managedFields.*.manager]}

- name: a StatefulSet's claims count as volumes of its template
  steps:
    - post: /apis/apps/v1/namespaces/$ns/statefulsets
      body: {metadata: {name: a}, spec: {selector: {matchLabels: {a: b}}, template: *template}}
      set:
        /spec/volumeClaimTemplates: [{metadata: {name: data}}]
        /spec/template/spec/containers/0/volumeMounts: [{name: data, mountPath: /a}, {name: other, mountPath: /b}]

- name: a Job shares its generated labels only if it has none of its own, and a bare delete is warned
  steps:
    - post: &jobs /apis/batch/v1/namespaces/$ns/jobs
      body: {metadata: {name: a}, spec: {template: *once}}
      set: {/spec/template/metadata/labels: {a: b}}
      only: [metadata.labels]
    - post: *jobs
      body: {metadata: {name: b, labels: {a: b}}, spec: {template: *once}}
      set: {/spec/template/metadata/labels: {a: b}}
      only: [metadata.labels]
    - {delete: /apis/batch/v1/namespaces/$ns/jobs/a, only: [metadata.finalizers]}

- name: a Job's completed and failed indexes rise and do not overlap
  steps:
    - post: *jobs
      body: {metadata: {name: a}, spec: {completionMode: Indexed, completions: 5, backoffLimitPerIndex: 1, template: *once}}
      only: []
    - {patch: /apis/batch/v1/namespaces/$ns/jobs/a/status, body: {status: {completedIndexes: "0,2-4", failedIndexes: "1,3"}}}
    - {patch: /apis/batch/v1/namespaces/$ns/jobs/a/status, body: {status: {completedIndexes: "2,1", failedIndexes: "5"}}}

- name: a CronJob's schedule and time zone are read strictly
  steps:
    - post: &cronjobs /apis/batch/v1/namespaces/$ns/cronjobs?dryRun=All
      body: &cronjob {metadata: {name: a}, spec: {schedule: "1,,2 ? ? JAN-mar/2 Sun", timeZone: US/Pacific, jobTemplate: {spec: {template: *once}}}}
      only: []
    - {post: *cronjobs, body: *cronjob, set: {/spec/schedule: "* * * * 7", /spec/timeZone: america/new_york}}
    - {post: *cronjobs, body: *cronjob, set: {/spec/schedule: "TZ=UTC @daily", /spec/timeZone: Local}}

- name: every sort of metric survives a write through autoscaling/v1, which puts CPU last
  steps:
    - post: /apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers
      body:
        metadata: {name: a}
        spec:
          scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: w}
          maxReplicas: 3
          metrics:
            - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 7}}}
            - {type: ContainerResource, containerResource: {name: cpu, container: c, target: {type: AverageValue, averageValue: 1}}}
            - {type: Pods, pods: {metric: {name: p, selector: {matchLabels: {a: b}}}, target: {type: AverageValue, averageValue: 1}}}
            - {type: Object, object: {describedObject: {kind: K, name: o}, metric: {name: m}, target: {type: Value, value: 1}}}
            - {type: External, external: {metric: {name: e}, target: {type: Value, value: 1}}}
      only: []
    - {patch: /apis/autoscaling/v1/namespaces/$ns/horizontalpodautoscalers/a, body: {spec: {maxReplicas: 4}}, only: [metadata.annotations]}
    - {get: /apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers/a, only: [spec]}

- name: a claim's class annotation can become its storageClassName, and nothing else
  steps:
    - post: /api/v1/namespaces/$ns/persistentvolumeclaims
      body:
        metadata: {name: a, annotations: {volume.beta.kubernetes.io/storage-class: s}}
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
      only: []
    - {patch: /api/v1/namespaces/$ns/persistentvolumeclaims/a, body: {spec: {storageClassName: t}}}
    - {patch: /api/v1/namespaces/$ns/persistentvolumeclaims/a, body: {metadata: {annotations: null}, spec: {storageClassName: s}}, only: [spec]}

- name: a LimitRange's bounds are checked against each other
  steps:
    - post: /api/v1/namespaces/$ns/limitranges
      body: {metadata: {name: a}, spec: {limits: [{type: Container, min: {cpu: 5}, max: {cpu: 1}, maxLimitRequestRatio: {cpu: 500m}}]}}

- name: a ResourceQuota's scopes must suit its resources and each other
  steps:
    - post: /api/v1/namespaces/$ns/resourcequotas
      body: {metadata: {name: a}, spec: {hard: {cpu: 1, pods: 500m}, scopes: [BestEffort, NotBestEffort]}}
