# The corners of patches and managedFields.
- paths:
    - &cms /api/v1/namespaces/$ns/configmaps
    - &cm /api/v1/namespaces/$ns/configmaps/a
    - &deploy /apis/apps/v1/namespaces/$ns/deployments/web
    - &widget /apis/$ns.example.com/v1/namespaces/$ns/widgets/a
  requests:
    - &applyCm {patch: "/api/v1/namespaces/$ns/configmaps/a?fieldManager=one", type: apply}
    - &applyWidget {patch: "/apis/$ns.example.com/v1/namespaces/$ns/widgets/a?fieldManager=one", type: apply}
  bodies:
    - &CM {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
    - &WIDGET {apiVersion: $ns.example.com/v1, kind: Widget, metadata: {name: a}}
    - &SCALE {apiVersion: autoscaling/v1, kind: Scale, metadata: {name: web}}
    - &entry {operation: Update, apiVersion: v1, fieldsType: FieldsV1}
  setup:
    - &newCm {post: *cms, body: {metadata: {name: a, finalizers: [e.io/a, e.io/b, e.io/c]}, data: {a: "1"}}, only: []}
    - &newDeploy
      post: /apis/apps/v1/namespaces/$ns/deployments
      only: []
      body:
        metadata: {name: web}
        spec:
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec: {containers: [{name: app, image: "app:1", env: [{name: A}, {name: B}, {name: INJECTED}]}]}
    - &widgets
      crd:
        metadata: {name: widgets.$ns.example.com}
        spec:
          group: $ns.example.com
          scope: Namespaced
          names: {plural: widgets, kind: Widget}
          versions:
            - name: v1
              served: true
              storage: true
              subresources: {scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}}
              schema:
                openAPIV3Schema:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    spec:
                      type: object
                      properties:
                        replicas: {type: integer}
                        size: {type: integer}
                        tags: {type: object, additionalProperties: {type: string}}
                        pairs:
                          type: array
                          x-kubernetes-list-type: set
                          items: {type: object, x-kubernetes-map-type: atomic, properties: {a: {type: string}}}
  parts:
    - &owners [metadata.managedFields]
    - &finalizers [metadata.finalizers]
    - &env [spec.template.spec.containers.0.env]

# JSON patch and merge patch
- name: a JSON patch takes a missing value or source key for null, but not a missing parent
  steps:
    - *newCm
    - {patch: *cm, type: json, body: [{op: add, path: /data/b}, {op: copy, from: /data/absent, path: /data/c}], only: [data]}
    - {patch: *cm, type: json, body: [{op: test, path: /absent/key, value: null}]}
    - {patch: *cm, type: json, body: [{op: test, path: /metadata/finalizers/7, value: null}]}
- name: a JSON patch move counts its destination after the removal
  steps:
    - *newCm
    - {patch: *cm, type: json, body: [{op: move, from: /metadata/finalizers/0, path: /metadata/finalizers/3}]}
    - {patch: *cm, type: json, body: [{op: move, from: /metadata/finalizers/0, path: /metadata/finalizers/2}], only: *finalizers}
    - {patch: *cm, type: json, body: [{op: copy, from: /metadata/finalizers/-1, path: /metadata/finalizers/01}], only: *finalizers}
    - {patch: *cm, type: json, body: [{op: move, from: /data, path: /data/b}]}
- name: a JSON patch may replace the whole object but not add or remove it
  steps:
    - *newCm
    - {patch: *cm, type: json, body: [{op: add, path: "", value: *CM}]}
    - {patch: *cm, type: json, body: [{op: remove, path: ""}]}
    - {patch: *cm, type: json, body: [{op: replace, path: "", value: *CM}]}
- name: a JSON patch warns of unknown and repeated members of an operation
  steps:
    - *newCm
    - {patch: *cm, type: json, raw: '[{"op": "add", "op": "add", "path": "/data/b", "val": "2"}]', only: [data]}
    - {patch: *cm, type: json, body: [{op: 1, path: /data}]}
- name: of two maps under one key a patch takes the later
  steps:
    - *newCm
    - {patch: *cm, raw: '{"data": {"b": "2"}, "data": {"c": "3"}}', only: [data]}
- name: a merge patch drops null members inside a list unless the list replaces a map
  steps:
    - *widgets
    - {<<: *applyWidget, body: {<<: *WIDGET, map: {a: 1}, list: [1]}, only: []}
    - {patch: *widget, body: {map: &nulls [{a: null}, null], list: *nulls, new: *nulls}, only: [map, list, new]}

# Strategic merge patch
- name: a new item follows one that the order leaves out only if the patch deletes another
  steps:
    - *newDeploy
    - {patch: "/apis/apps/v1/namespaces/$ns/deployments/web?dryRun=All", type: strategic, body: {spec: {template: {spec: {containers: [{name: app, $setElementOrder/env: [{name: A}, {name: D}], env: [{name: D}]}]}}}}, only: *env}
    - {patch: *deploy, type: strategic, body: {spec: {template: {spec: {containers: [{name: app, $setElementOrder/env: [{name: A}, {name: D}], env: [{name: D}, {name: B, $patch: delete}]}]}}}}, only: *env}
- name: a map with a directive and nothing to merge with is dropped
  steps:
    - *newCm
    - {patch: *cm, type: strategic, body: {metadata: {labels: {$patch: replace, a: b}}}, only: [metadata.labels]}
- name: a strategic patch refuses malformed directives and mixed lists
  steps:
    - *newCm
    - {patch: *cm, type: strategic, body: {metadata: {$setElementOrder/finalizers: x}}}
    - {patch: *cm, type: strategic, body: {metadata: {$setElementOrder/absent: []}}}
    - {patch: *cm, type: strategic, body: {metadata: {$deleteFromPrimitiveList: []}}}
    - {patch: *cm, type: strategic, body: {metadata: {finalizers: [1]}}}
- name: a strategic patch ignores the type that it names and takes a whole float for an integer
  steps:
    - *newDeploy
    - {patch: *deploy, type: strategic, raw: '{"kind": "Secret", "spec": {"replicas": 3.0}}', only: [kind, spec.replicas]}

# Entries that a client sends
- name: entries are respelled, and steps of an unknown sort are skipped
  steps:
    - *newCm
    - {patch: *cm, body: {metadata: {managedFields: [{<<: *entry, manager: x, fieldsV1: {"z:x": {}, "f:y": {'k:{"b": 1, "a": "<"}': {".": {}}, "v: 1": {}}}}]}}, only: *owners}
- name: an entry of an unknown version is dropped, and of two for one manager the later is kept
  steps:
    - *newCm
    - patch: *cm
      only: *owners
      body:
        metadata:
          managedFields:
            - {<<: *entry, manager: gone, apiVersion: v9, fieldsV1: {"f:data": {}}}
            - {<<: *entry, manager: twice, fieldsV1: {"f:data": {"f:a": {}}}}
            - {<<: *entry, manager: twice, fieldsV1: {"f:data": {"f:b": {}}}}
- name: whoever owns a part of an atomic value comes to own all of it
  steps:
    - *newCm
    - {patch: *cm, body: {metadata: {managedFields: [{<<: *entry, manager: x, fieldsV1: {"f:metadata": {"f:ownerReferences": {'k:{"uid":"u"}': {"f:name": {}}}}}}]}}, only: *owners}
- name: past ten updaters the oldest are folded into ancient-changes
  steps:
    - {post: "/api/v1/namespaces/$ns/configmaps?fieldManager=a", body: {<<: *CM, data: {a: ""}}, only: []}
    - {patch: "/api/v1/namespaces/$ns/configmaps/a?fieldManager=b", body: {data: {b: ""}}, only: []}
    - {patch: "/api/v1/namespaces/$ns/configmaps/a?fieldManager=c", body: {data: {c: ""}}, only: []}
    - {patch: "/api/v1/namespaces/$ns/configmaps/a?fieldManager=d", body: {data: {d: ""}}, only: []}
    - {patch: "/api/v1/namespaces/$ns/configmaps/a?fieldManager=e", body: {data: {e: ""}}, only: []}
    - {patch: "/api/v1/namespaces/$ns/configmaps/a?fieldManager=f", body: {data: {f: ""}}, only: []}
    - {patch: "/api/v1/namespaces/$ns/configmaps/a?fieldManager=g", body: {data: {g: ""}}, only: []}
    - {patch: "/api/v1/namespaces/$ns/configmaps/a?fieldManager=h", body: {data: {h: ""}}, only: []}
    - {patch: "/api/v1/namespaces/$ns/configmaps/a?fieldManager=i", body: {data: {i: ""}}, only: []}
    - {patch: "/api/v1/namespaces/$ns/configmaps/a?fieldManager=j", body: {data: {j: ""}}, only: []}
    - {patch: "/api/v1/namespaces/$ns/configmaps/a?fieldManager=k", body: {data: {k: ""}}, only: *owners}
    - {patch: "/api/v1/namespaces/$ns/configmaps/a?fieldManager=l", body: {data: {l: ""}}, only: *owners}

# Apply
- name: an apply is a map whose list items can be told apart
  steps:
    - {<<: *applyCm, raw: "[]"}
    - {<<: *applyCm, body: {<<: *CM, apiVersion: v2}}
    - {<<: *applyCm, body: *CM, set: {/metadata/finalizers: [null]}}
    - {<<: *applyCm, body: *CM, set: {/metadata/ownerReferences: [x]}}
    - {<<: *applyCm, body: *CM, set: {/metadata/creationTimestamp: x}}
- name: applying one item replaces stored duplicates, and their owner conflicts
  steps:
    - {<<: *newDeploy, set: {/spec/template/spec/containers/0/env: [{name: A, value: "1"}, {name: B}, {name: A, value: "2"}]}}
    - &single {patch: "/apis/apps/v1/namespaces/$ns/deployments/web?fieldManager=one", type: apply, body: {apiVersion: apps/v1, kind: Deployment, spec: {template: {spec: {containers: [{name: app, env: [{name: A, value: "1"}]}]}}}}}
    - {<<: *single, patch: "/apis/apps/v1/namespaces/$ns/deployments/web?fieldManager=one&force=true", only: *env}
- name: below preserved unknown fields an apply may name what is then pruned
  steps:
    - *widgets
    - {<<: *applyWidget, body: {<<: *WIDGET, spec: {size: 1, colour: red}}, only: [spec, metadata.managedFields]}
- name: a null in a custom resource is dropped from a patch and refused in an apply
  steps:
    - *widgets
    - {<<: *applyWidget, body: {<<: *WIDGET, spec: {size: null}}}
    - {<<: *applyWidget, body: {<<: *WIDGET, spec: {tags: {a: null}}}}
    - {<<: *applyWidget, body: {<<: *WIDGET, spec: {size: 1}}, only: []}
    - {patch: *widget, type: json, body: [{op: add, path: /spec, value: {size: null, tags: {a: null, b: c}}}], only: [spec]}
- name: a map that pruning empties while an updater owns it becomes null, which a custom resource refuses
  steps:
    - *widgets
    - {<<: *applyWidget, body: {<<: *WIDGET, spec: {size: 1}}, only: []}
    - {patch: *widget, body: {spec: {tags: {}}}, only: []}
    - {<<: *applyWidget, body: {<<: *WIDGET, spec: {size: 1, tags: {a: b}}}, only: []}
    - {<<: *applyWidget, body: {<<: *WIDGET, spec: {size: 1}}}
- name: a set of maps cannot be applied, and an update that writes one loses the managedFields
  steps:
    - *widgets
    - {<<: *applyWidget, body: {<<: *WIDGET, spec: {pairs: [{a: b}]}}}
    - {<<: *applyWidget, body: {<<: *WIDGET, spec: {size: 1}}, only: []}
    - {patch: *widget, body: {spec: {pairs: [{a: b}]}}, only: *owners}
- name: a value without a schema changes its type
  steps:
    - *widgets
    - {<<: *applyWidget, body: {<<: *WIDGET, free: {a: {b: 1}}}, only: &free [free, metadata.managedFields]}
    - {patch: *widget, body: {free: {a: text}}, only: *free}
    - {<<: *applyWidget, body: {<<: *WIDGET, free: {a: {b: 1}}}}
- name: managers of different versions conflict on a field that has two paths
  steps:
    - {patch: "/apis/autoscaling/v1/namespaces/$ns/horizontalpodautoscalers/a?fieldManager=one", type: apply, body: {apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: a}, spec: {scaleTargetRef: &target {apiVersion: apps/v1, kind: Deployment, name: web}, minReplicas: 2, maxReplicas: 5, targetCPUUtilizationPercentage: 50}}, only: []}
    - &v2 {patch: "/apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers/a?fieldManager=two", type: apply, body: {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: a}, spec: {metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}]}}}
    - {<<: *v2, patch: "/apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers/a?fieldManager=one", set: {/spec: {scaleTargetRef: *target, maxReplicas: 5}}, only: [spec, metadata.managedFields]}

# Scale
- name: an apply to scale conflicts with the owner of the replicas, in the version of Scale
  steps:
    - *newDeploy
    - {patch: "/apis/apps/v1/namespaces/$ns/deployments/web/scale?fieldManager=one", type: apply, body: {<<: *SCALE, spec: {replicas: 3}}}
    - {patch: "/apis/apps/v1/namespaces/$ns/deployments/web/scale?fieldManager=one&force=true", type: apply, body: {<<: *SCALE, spec: {replicas: 3}}}
    - {get: *deploy, only: *owners}
- name: a custom resource without replicas has no scale to read, but a write can give it one
  steps:
    - *widgets
    - {<<: *applyWidget, body: {<<: *WIDGET, spec: {size: 1}}, only: []}
    - {get: &widgetScale /apis/$ns.example.com/v1/namespaces/$ns/widgets/a/scale}
    - {patch: *widgetScale, body: {}}
    - {patch: *widgetScale, body: {spec: {replicas: 2}}}
- name: a patch of scale with another uid is a conflict
  steps:
    - *newDeploy
    - {patch: /apis/apps/v1/namespaces/$ns/deployments/web/scale, body: {metadata: {uid: other}, spec: {replicas: 3}}}
