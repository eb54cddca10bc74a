# The built-in admission plugins.
- anchors:
    - &app {name: app, image: app}
    - &pod {containers: [*app]}
    - &named {metadata: {name: a}}
    - &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
    - &asDev {Impersonate-User: dev-$ns}
    - &safe {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
    - &wild
      metadata: {name: a, annotations: {container.apparmor.security.beta.kubernetes.io/two: unconfined}}
      spec:
        hostPID: true
        hostIPC: true
        securityContext: {runAsUser: 0, runAsNonRoot: false, seLinuxOptions: {type: spc_t, user: u}, seccompProfile: {type: Unconfined}, sysctls: [{name: kernel.panic, value: "1"}, {name: net.ipv4.tcp_rmem, value: "1"}]}
        initContainers: [{name: init, image: app, securityContext: {privileged: true, capabilities: {add: [SYS_ADMIN, CHOWN]}, seLinuxOptions: {role: r, type: other_t}}}]
        containers:
          - {<<: *app, ports: [{containerPort: 80, hostPort: 80}, {containerPort: 443, hostPort: 443}], livenessProbe: {tcpSocket: {host: example.com, port: 80}}, securityContext: {runAsUser: 0, appArmorProfile: {type: Unconfined}}}
          - {name: two, image: app, lifecycle: {preStop: {httpGet: {host: example.org, port: 80}}}, securityContext: {privileged: true, capabilities: {add: [NET_RAW]}, seccompProfile: {type: Unconfined}}}
        volumes: [{name: a, hostPath: {path: /a}}, {name: b, nfs: {server: s, path: /b}}, {name: c, hostPath: {path: /c}}, {name: d, emptyDir: {}}]

- name: a LimitRange bounds whole pods and ratios, and fills in init containers
  steps:
    - {post: /api/v1/namespaces/$ns/limitranges, body: {<<: *named, spec: {limits: [{type: Container, default: {cpu: 200m, memory: 64Mi}, defaultRequest: {cpu: 100m}, maxLimitRequestRatio: {cpu: "2"}}, {type: Pod, max: {cpu: "1"}, min: {memory: 32Mi}}]}}, only: []}
    - settle: 1
    - {post: /api/v1/namespaces/$ns/pods, body: {<<: *named, spec: {initContainers: [{name: init, image: app}], containers: [{<<: *app, resources: {limits: {memory: 40Mi}}}]}}, only: [metadata.annotations, spec.containers, spec.initContainers, metadata.managedFields]}
    - {post: /api/v1/namespaces/$ns/pods, body: {metadata: {name: b}, spec: {containers: [{<<: *app, resources: {limits: {cpu: 1500m, memory: 1Mi}, requests: {cpu: 450m}}}]}}}
    - {post: /api/v1/namespaces/$ns/pods, body: {metadata: {name: c}, spec: {containers: [{<<: *app, resources: {requests: {cpu: "0"}}}]}}}
    - {patch: /api/v1/namespaces/$ns/pods/a/resize, type: strategic, body: {spec: {containers: [{name: app, resources: {limits: {cpu: "2"}, requests: {cpu: "1"}}}]}}}

- name: a LimitRange demands what it bounds, of pods and of claims
  steps:
    - {post: /api/v1/namespaces/$ns/limitranges, body: {<<: *named, spec: {limits: [{type: Pod, max: {cpu: "1"}, min: {memory: 32Mi}}, {type: PersistentVolumeClaim, min: {storage: 2Gi}, max: {storage: 4Gi}}]}}, only: []}
    - settle: 1
    - {post: /api/v1/namespaces/$ns/pods, body: {<<: *named, spec: *pod}}
    - {post: /api/v1/namespaces/$ns/pods, body: {<<: *named, spec: {<<: *pod, resources: {limits: {cpu: "2", memory: 1Gi}}}}}
    - {post: /api/v1/namespaces/$ns/persistentvolumeclaims, body: {<<: *named, spec: *claim}}
    - {post: /api/v1/namespaces/$ns/persistentvolumeclaims, body: {<<: *named, spec: {<<: *claim, resources: {requests: {storage: 5Gi}}}}}

- name: a quota without a status limits nothing, and one without usage refuses
  steps:
    - {post: /api/v1/namespaces/$ns/resourcequotas, body: {<<: *named, spec: {hard: &none {configmaps: "0", count/configmaps: "0", count/deployments.apps: "0", count/events: "0"}}}, only: []}
    - settle: 1
    - {post: /api/v1/namespaces/$ns/configmaps, body: *named, only: []}
    - {patch: /api/v1/namespaces/$ns/resourcequotas/a/status, body: {status: {hard: *none, used: {count/deployments.apps: "0", count/events: "0"}}}, only: []}
    - {post: "/api/v1/namespaces/$ns/configmaps?dryRun=All", body: {metadata: {name: b}}, until: 403}
    - {patch: /api/v1/namespaces/$ns/configmaps/a, body: {data: {k: v}}, only: [data]}
    - {post: /apis/apps/v1/namespaces/$ns/deployments, body: {<<: *named, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: *pod}}}}
    - {post: /api/v1/namespaces/$ns/events, body: {<<: *named, involvedObject: {namespace: $ns}}, only: []}

- name: a quota charges a pod's requests, limits, huge pages and devices
  steps:
    - {post: /api/v1/namespaces/$ns/resourcequotas, body: {<<: *named, spec: {hard: &hard {cpu: "2", limits.memory: 1Gi, hugepages-2Mi: 8Mi, requests.example.com/gpu: "1", limits.example.com/gpu: "0", count/pods: "9", limits.ephemeral-storage: 1Gi}}}, only: []}
    - {patch: /api/v1/namespaces/$ns/resourcequotas/a/status, body: {status: {hard: *hard, used: {cpu: "0", limits.memory: "0", hugepages-2Mi: "0", requests.example.com/gpu: "0", count/pods: "0", limits.ephemeral-storage: "0"}}}, only: []}
    - {post: "/api/v1/namespaces/$ns/pods?dryRun=All", body: {<<: *named, spec: {initContainers: [{name: init, image: app}], containers: [{name: z, image: app}, {<<: *app, resources: {requests: {cpu: "1"}}}]}}, until: 403}
    - {post: "/api/v1/namespaces/$ns/pods?dryRun=All", body: {<<: *named, spec: &big {containers: [{<<: *app, resources: {limits: {cpu: 500m, memory: 600Mi, hugepages-2Mi: 4Mi, example.com/gpu: "1"}}}]}}, only: []}
    - {post: /api/v1/namespaces/$ns/pods, body: {<<: *named, spec: *big}, only: []}
    - {post: /api/v1/namespaces/$ns/pods, body: {metadata: {name: b}, spec: *big}}
    - {post: /api/v1/namespaces/$ns/pods, body: {metadata: {name: c}, spec: {<<: *pod, resources: {limits: {cpu: 250m, memory: 100Mi}}}}, only: []}
    - {get: /api/v1/namespaces/$ns/resourcequotas/a, only: [status, metadata.managedFields]}

- name: a scoped quota charges only the pods in its scopes
  steps:
    - {post: /api/v1/namespaces/$ns/resourcequotas, body: {metadata: {name: idle}, spec: {hard: &one {pods: "1"}, scopes: [BestEffort, Terminating]}}, only: []}
    - {post: /api/v1/namespaces/$ns/resourcequotas, body: {metadata: {name: plain}, spec: {hard: {pods: "9"}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: NotIn, values: [system-node-critical]}]}}}, only: []}
    - {post: /api/v1/namespaces/$ns/resourcequotas, body: {metadata: {name: far}, spec: {hard: {pods: "0"}, scopes: [CrossNamespacePodAffinity]}}, only: []}
    - {patch: /api/v1/namespaces/$ns/resourcequotas/idle/status, body: {status: {hard: *one, used: {pods: "0"}}}, only: []}
    - {patch: /api/v1/namespaces/$ns/resourcequotas/plain/status, body: {status: {hard: {pods: "9"}, used: {pods: "0"}}}, only: []}
    - {patch: /api/v1/namespaces/$ns/resourcequotas/far/status, body: {status: {hard: {pods: "0"}, used: {pods: "0"}}}, only: []}
    - {post: "/api/v1/namespaces/$ns/pods?dryRun=All", body: {<<: *named, spec: {<<: *pod, affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, namespaceSelector: {}}]}}}}, until: 403}
    - {post: /api/v1/namespaces/$ns/pods, body: {<<: *named, spec: *pod}, only: []}
    - {post: /api/v1/namespaces/$ns/pods, body: {metadata: {name: b}, spec: {<<: *pod, activeDeadlineSeconds: 5, priorityClassName: system-node-critical}}, only: []}
    - {patch: /api/v1/namespaces/$ns/pods/a, body: {spec: {activeDeadlineSeconds: 5}}}
    - {get: /api/v1/namespaces/$ns/resourcequotas, only: [items.*.status]}

- name: a quota charges services and claims, and what an update adds
  steps:
    - {post: /api/v1/namespaces/$ns/resourcequotas, body: {<<: *named, spec: {hard: &kinds {services: "5", services.nodeports: "1", services.loadbalancers: "0", requests.storage: 5Gi, fast.storageclass.storage.k8s.io/requests.storage: 1Gi, fast.storageclass.storage.k8s.io/persistentvolumeclaims: "1"}}}, only: []}
    - {patch: /api/v1/namespaces/$ns/resourcequotas/a/status, body: {status: {hard: *kinds, used: {services: "0", services.nodeports: "0", services.loadbalancers: "0", requests.storage: "0", fast.storageclass.storage.k8s.io/requests.storage: "0", fast.storageclass.storage.k8s.io/persistentvolumeclaims: "0"}}}, only: []}
    - {post: "/api/v1/namespaces/$ns/services?dryRun=All", body: {<<: *named, spec: {type: LoadBalancer, ports: [{name: a, port: 1}, {name: b, port: 2}]}}, until: 403}
    - {post: /api/v1/namespaces/$ns/services, body: {<<: *named, spec: {ports: [{port: 80}]}}, only: []}
    - {patch: /api/v1/namespaces/$ns/services/a, body: {spec: {type: NodePort}}, only: []}
    - {post: /api/v1/namespaces/$ns/persistentvolumeclaims, body: {<<: *named, spec: {<<: *claim, storageClassName: fast}}, only: []}
    - {post: /api/v1/namespaces/$ns/persistentvolumeclaims, body: {metadata: {name: b}, spec: {<<: *claim, storageClassName: fast}}}
    - {post: /api/v1/namespaces/$ns/persistentvolumeclaims, body: {metadata: {name: b}, spec: {<<: *claim, storageClassName: slow}}, only: []}
    - {get: /api/v1/namespaces/$ns/resourcequotas/a, only: [status.used]}

- name: each Pod Security level names every fault, by the rules of its version
  steps:
    - {patch: /api/v1/namespaces/$ns, body: {metadata: {labels: {pod-security.kubernetes.io/enforce: baseline}}}, only: []}
    - {post: "/api/v1/namespaces/$ns/pods?dryRun=All", body: *wild, until: 403}
    - {post: /api/v1/namespaces/$ns/pods, body: {<<: *named, spec: {hostUsers: false, containers: [{<<: *app, securityContext: {procMount: Unmasked}}]}}}
    - {post: /api/v1/namespaces/$ns/pods, body: {<<: *named, spec: {<<: *pod, hostNetwork: true, securityContext: {windowsOptions: {hostProcess: true}}}}}
    - {patch: /api/v1/namespaces/$ns, body: {metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}}, only: []}
    - settle: 1
    - {post: /api/v1/namespaces/$ns/pods, body: *wild}
    - {post: /api/v1/namespaces/$ns/pods, body: {<<: *named, spec: {<<: *pod, os: {name: windows}}}}
    - {post: "/api/v1/namespaces/$ns/pods?dryRun=All", body: {<<: *named, spec: {containers: [{<<: *app, securityContext: *safe}]}}, only: []}
    - {patch: /api/v1/namespaces/$ns, body: {metadata: {labels: {pod-security.kubernetes.io/enforce-version: v1.21}}}, only: []}
    - settle: 1
    - {post: /api/v1/namespaces/$ns/pods, body: *wild}

- name: Pod Security warns of templates and of existing pods, and lets harmless updates through
  steps:
    - {post: /api/v1/namespaces/$ns/pods, body: {<<: *named, spec: *pod}, only: []}
    - {post: /api/v1/namespaces/$ns/pods, body: {metadata: {name: b}, spec: *pod}, only: []}
    - {post: /api/v1/namespaces/$ns/pods, body: {metadata: {name: c}, spec: {hostPID: true, containers: [{<<: *app, securityContext: *safe}]}}, only: []}
    - settle: 1
    - {patch: /api/v1/namespaces/$ns, body: {metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}}, only: []}
    - settle: 1
    - {patch: /api/v1/namespaces/$ns/pods/c, body: {metadata: {labels: {a: b}}}, only: []}
    - {patch: /api/v1/namespaces/$ns/pods/c, type: strategic, body: {spec: {containers: [{name: app, image: other}]}}}
    - {patch: /api/v1/namespaces/$ns/pods/c/ephemeralcontainers, body: {spec: {ephemeralContainers: [{name: debug, image: app}]}}}
    - {post: /apis/batch/v1/namespaces/$ns/cronjobs, body: {<<: *named, spec: {schedule: "@daily", jobTemplate: {spec: {template: {spec: {<<: *pod, restartPolicy: Never}}}}}}, only: []}
    - {patch: /apis/batch/v1/namespaces/$ns/cronjobs/a, body: {metadata: {labels: {a: b}}}, only: []}
    - {patch: /api/v1/namespaces/$ns, body: {metadata: {labels: {pod-security.kubernetes.io/enforce: baseline}}}, only: []}
    - {post: /api/v1/namespaces, body: {metadata: {name: $ns-b, labels: {pod-security.kubernetes.io/warn: "", pod-security.kubernetes.io/audit-version: "1.30", pod-security.kubernetes.io/enforce-version: v1.030}}}}

- name: a RuntimeClass refuses a pod that disagrees with it, and merges tolerations
  steps:
    - {post: /apis/node.k8s.io/v1/runtimeclasses, body: {metadata: {name: $ns}, handler: sandbox, overhead: {podFixed: {cpu: 100m}}, scheduling: {nodeSelector: {sandbox: "yes"}, tolerations: [{key: a, operator: Exists}, {key: b, operator: Equal, value: x}, {operator: Exists, effect: NoExecute}]}}, only: []}
    - {post: /api/v1/namespaces/$ns/pods, body: {<<: *named, spec: {<<: *pod, runtimeClassName: $ns, overhead: {cpu: "0.1"}, tolerations: [{key: a, value: x}, {key: b, operator: Equal, value: x}]}}, until: 201, only: [spec.tolerations, spec.overhead]}
    - {post: /api/v1/namespaces/$ns/pods, body: {metadata: {name: b}, spec: {<<: *pod, runtimeClassName: $ns, overhead: {cpu: "1"}}}}
    - {post: /api/v1/namespaces/$ns/pods, body: {metadata: {name: b}, spec: {<<: *pod, runtimeClassName: $ns, nodeSelector: {sandbox: "no"}}}}
    - {post: /api/v1/namespaces/$ns/pods, body: {metadata: {name: b}, spec: {<<: *pod, overhead: {cpu: "1"}}}}

- name: an ingress without a class gets the default IngressClass
  steps:
    - {post: /apis/networking.k8s.io/v1/ingressclasses, body: {metadata: {name: $ns, annotations: {ingressclass.kubernetes.io/is-default-class: "true"}}, spec: {controller: example.com/ingress}}, only: []}
    - settle: 1
    - {post: /apis/networking.k8s.io/v1/namespaces/$ns/ingresses, body: {<<: *named, spec: &backend {defaultBackend: {service: {name: web, port: {number: 80}}}}}, only: [spec.ingressClassName]}
    - {post: /apis/networking.k8s.io/v1/namespaces/$ns/ingresses, body: {metadata: {name: b, annotations: {kubernetes.io/ingress.class: old}}, spec: *backend}, only: [spec.ingressClassName]}
    - {delete: /apis/networking.k8s.io/v1/ingressclasses/$ns, only: []}
    - settle: 1

- name: a claim grows only if its class allows expansion
  steps:
    - {post: /apis/storage.k8s.io/v1/storageclasses, body: {metadata: {name: $ns}, provisioner: example.com/disk}, only: []}
    - {post: /api/v1/namespaces/$ns/persistentvolumeclaims, body: {<<: *named, spec: {<<: *claim, storageClassName: $ns}}, only: []}
    - {patch: /api/v1/namespaces/$ns/persistentvolumeclaims/a/status, body: {status: {phase: Bound}}, only: []}
    - {patch: /api/v1/namespaces/$ns/persistentvolumeclaims/a, body: &grown {spec: {resources: {requests: {storage: 2Gi}}}}}
    - {patch: /apis/storage.k8s.io/v1/storageclasses/$ns, body: {allowVolumeExpansion: true}, only: []}
    - {patch: /api/v1/namespaces/$ns/persistentvolumeclaims/a, body: *grown, until: 200, only: [spec.resources]}

- name: approving and signing a request take a right to its signer, and no client certificate is for the masters
  steps:
    - {post: /apis/certificates.k8s.io/v1/certificatesigningrequests, body: {metadata: {name: $ns}, spec: &request {signerName: kubernetes.io/kube-apiserver-client, usages: [client auth], request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlHMU1Ha0NBUUF3TmpFTk1Bc0dBMVVFQ2d3RWRHVmhiVEVYTUJVR0ExVUVDZ3dPYzNsemRHVnRPbTFoYzNSbApjbk14RERBS0JnTlZCQU1NQTJSbGRqQXFNQVVHQXl0bGNBTWhBRE1YYVpjdFNVbUxCOWJIaFpjWVM3U0J5bHJXCi91cFpyaUFOaHdnVm9ienpvQUF3QlFZREsyVndBMEVBaXRCRmdpdFR6RG5xMUhocjFTVW5iSjRTeG5ZcnFNc2kKWk1wV2lpenNiaGo5WVA3RGY1MjMzNkJ1dHlJbHM4VzhBejhaUGI0THNuVUJpaXRoelFmOER3PT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==}}}
    - {post: /apis/certificates.k8s.io/v1/certificatesigningrequests, body: {metadata: {name: $ns}, spec: {<<: *request, signerName: example.com/one}}, only: []}
    - {post: /apis/rbac.authorization.k8s.io/v1/clusterroles, body: {metadata: {name: $ns}, rules: [{apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests, certificatesigningrequests/approval, certificatesigningrequests/status], verbs: [get, patch]}]}, only: []}
    - {post: /apis/rbac.authorization.k8s.io/v1/clusterrolebindings, body: {metadata: {name: $ns}, roleRef: {kind: ClusterRole, name: $ns}, subjects: [{kind: User, name: dev-$ns}]}, only: []}
    - {get: /apis/certificates.k8s.io/v1/certificatesigningrequests/$ns, headers: *asDev, until: 200, only: []}
    - {patch: /apis/certificates.k8s.io/v1/certificatesigningrequests/$ns/approval, headers: *asDev, body: &approved {status: {conditions: [{type: Approved, status: "True"}]}}}
    - {patch: /apis/certificates.k8s.io/v1/certificatesigningrequests/$ns/status, headers: *asDev, body: {}, only: []}
    - {patch: /apis/certificates.k8s.io/v1/certificatesigningrequests/$ns/status, headers: *asDev, body: {status: {conditions: [{type: Failed, status: "True"}]}}}
    - {patch: /apis/rbac.authorization.k8s.io/v1/clusterroles/$ns, type: json, body: [{op: add, path: /rules/-, value: {apiGroups: [certificates.k8s.io], resources: [signers], resourceNames: [example.com/*], verbs: [approve]}}], only: []}
    - {patch: /apis/certificates.k8s.io/v1/certificatesigningrequests/$ns/approval, headers: *asDev, body: *approved, until: 200, only: []}

- name: a review and an exec do not need their namespace to exist
  steps:
    - {post: /apis/authorization.k8s.io/v1/namespaces/$ns-missing/localsubjectaccessreviews, body: {spec: {user: a, resourceAttributes: {namespace: $ns-missing, verb: get, resource: pods}}}, only: [status]}
    - {post: "/api/v1/namespaces/$ns-missing/pods/a/exec?command=ls&stdout=true"}
