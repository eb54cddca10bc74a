- anchors:
    - &pod {metadata: {name: a}, spec: {containers: [{name: app, image: "app:1"}]}}
    - &scheduled {metadata: {name: a}, spec: {nodeName: node-1, containers: [{name: app, image: "app:1"}]}}
    - &deployment {metadata: {name: a}, spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: app, image: "app:1"}]}}}}
    - &names [items.*.metadata.name]
    - &deletion [kind, metadata.deletionTimestamp, metadata.deletionGracePeriodSeconds, metadata.finalizers, metadata.generation]
    - &yaml {Content-Type: application/yaml}

- name: create fills in the server's metadata and get returns the same object
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {app: web}, annotations: {note: hi}}, data: {k: v}}}
    - {get: /api/v1/namespaces/$ns/configmaps/a}

- name: creating a name twice is AlreadyExists and keeps the first object
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a}, data: {k: first}}, only: []}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a}, data: {k: second}}}
    - {get: /api/v1/namespaces/$ns/configmaps/a, only: [data]}

- name: get, update and delete of a missing object are NotFound
  steps:
    - {get: /api/v1/namespaces/$ns/configmaps/gone}
    - {put: /api/v1/namespaces/$ns/configmaps/gone, body: {metadata: {name: gone}}}
    - {delete: /api/v1/namespaces/$ns/configmaps/gone}
    - {get: /apis/apps/v1/namespaces/$ns/deployments/gone}
    - {get: /api/v1/nodes/$ns}

- name: generateName appends a fresh suffix each time, unless a name is given
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {generateName: web-}}, as: a}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {generateName: web-}}, only: [metadata.name]}
    - {get: "/api/v1/namespaces/$ns/configmaps/${a.metadata.name}", only: [metadata.name, metadata.generateName]}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {generateName: web-, name: fixed}}, only: [metadata.name, metadata.generateName]}

- name: a long generateName is cut so that the name has 63 characters
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {generateName: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa-}}, only: [metadata.name, metadata.generateName]}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {generateName: bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb-}}, only: [metadata.name]}

- name: create needs a name or a generateName
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {data: {k: v}}}
    - {post: /apis/coordination.k8s.io/v1/namespaces/$ns/leases, body: {metadata: {name: "", generateName: ""}}}

- name: create replaces the uid, timestamps and selfLink that a client sends
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a, uid: 11111111-1111-1111-1111-111111111111, creationTimestamp: "2001-01-01T00:00:00Z", deletionTimestamp: "2002-01-01T00:00:00Z", deletionGracePeriodSeconds: 5, selfLink: /x}}}
    - {get: /api/v1/namespaces/$ns/configmaps/a, only: [metadata.uid, metadata.deletionTimestamp]}

- name: create with a resourceVersion fails with a 500, but zero counts as unset
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a, resourceVersion: "12"}}}
    - {get: /api/v1/namespaces/$ns/configmaps/a}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a, resourceVersion: "0"}}, only: [metadata.name]}

- name: update with the current resourceVersion succeeds and a stale one is a Conflict
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a}, data: {k: one}}, as: a, only: [metadata.resourceVersion, metadata.uid]}
    - {put: /api/v1/namespaces/$ns/configmaps/a, body: "${a}", set: {/data/k: two}}
    - {put: /api/v1/namespaces/$ns/configmaps/a, body: "${a}", set: {/data/k: three}}
    - {get: /api/v1/namespaces/$ns/configmaps/a, only: [data, metadata.resourceVersion]}

- name: update without a resourceVersion replaces the whole object and keeps its identity
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a, labels: {old: x}}, data: {old: x}}, only: [metadata.uid, metadata.resourceVersion]}
    - {put: /api/v1/namespaces/$ns/configmaps/a, body: {metadata: {name: a}, data: {new: z}}}

- name: a Lease cannot be updated without a resourceVersion
  steps:
    - {post: /apis/coordination.k8s.io/v1/namespaces/$ns/leases, body: {metadata: {name: a}, spec: {holderIdentity: one}}, only: []}
    - {put: /apis/coordination.k8s.io/v1/namespaces/$ns/leases/a, body: {metadata: {name: a}, spec: {holderIdentity: two}}}

- name: update creates a missing Lease, unless it names a uid
  steps:
    - {put: /apis/coordination.k8s.io/v1/namespaces/$ns/leases/a, body: {metadata: {name: a}, spec: {holderIdentity: one}}}
    - {get: /apis/coordination.k8s.io/v1/namespaces/$ns/leases/a, only: [metadata.uid, metadata.resourceVersion, spec]}
    - {put: /apis/coordination.k8s.io/v1/namespaces/$ns/leases/b, body: {metadata: {name: b, resourceVersion: "3"}}, only: [metadata.name]}
    - {put: /apis/coordination.k8s.io/v1/namespaces/$ns/leases/c, body: {metadata: {name: c, uid: u1}}}

- name: the uid in an update is a precondition
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a}}, as: a, only: []}
    - {put: /api/v1/namespaces/$ns/configmaps/a, body: {metadata: {name: a, uid: 11111111-1111-1111-1111-111111111111}, data: {k: v}}}
    - {put: /api/v1/namespaces/$ns/configmaps/a, body: {metadata: {name: a, uid: "${a.metadata.uid}"}, data: {k: v}}, only: [data]}

- name: an update that changes nothing keeps the resourceVersion
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a}, data: {k: v}}, as: a, only: [metadata.resourceVersion]}
    - {put: /api/v1/namespaces/$ns/configmaps/a, body: "${a}", only: [metadata.resourceVersion]}
    - {put: /api/v1/namespaces/$ns/configmaps/a, body: {metadata: {name: a, labels: {}}, data: {k: v}, binaryData: {}}}
    - {put: /api/v1/namespaces/$ns/configmaps/a, body: "${a}", set: {/data/k: w}, only: [metadata.resourceVersion]}

- name: update ignores a new creationTimestamp or generation and rejects a new deletionTimestamp
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a}}, as: a, only: [metadata.resourceVersion]}
    - {put: /api/v1/namespaces/$ns/configmaps/a, body: "${a}", set: {/metadata/creationTimestamp: "2001-01-01T00:00:00Z", /metadata/generation: 4}}
    - {put: /api/v1/namespaces/$ns/configmaps/a, body: "${a}", set: {/metadata/deletionTimestamp: "2001-01-01T00:00:00Z"}}
    - {put: /api/v1/namespaces/$ns/configmaps/a, body: "${a}", set: {/metadata/deletionGracePeriodSeconds: 3}}

- name: the name in an update must match the path
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a}}, only: []}
    - {put: /api/v1/namespaces/$ns/configmaps/a, body: {metadata: {name: b}}}
    - {put: /api/v1/namespaces/$ns/configmaps/a, body: {data: {k: v}}}

- name: a Deployment's generation counts spec and annotation changes but not label changes
  steps:
    - {post: /apis/apps/v1/namespaces/$ns/deployments, body: *deployment, as: a, only: [metadata.generation]}
    - {put: /apis/apps/v1/namespaces/$ns/deployments/a, body: "${a}", set: {/spec/replicas: 3}, as: a, only: [metadata.generation]}
    - {put: /apis/apps/v1/namespaces/$ns/deployments/a, body: "${a}", set: {/metadata/labels/tier: web}, as: a, only: [metadata.generation]}
    - {put: /apis/apps/v1/namespaces/$ns/deployments/a, body: "${a}", set: {/metadata/annotations/note: hi}, only: [metadata.generation]}

- name: a ConfigMap has no generation of its own but keeps one given at creation
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a}}, only: [metadata.generation]}
    - {put: /api/v1/namespaces/$ns/configmaps/a, body: {metadata: {name: a}, data: {k: v}}, only: [metadata.generation]}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: b, generation: 7}}, only: [metadata.generation]}
    - {put: /api/v1/namespaces/$ns/configmaps/b, body: {metadata: {name: b}, data: {k: v}}, only: [metadata.generation]}
    - {post: /apis/apps/v1/namespaces/$ns/deployments, body: *deployment, set: {/metadata/generation: 7}, only: [metadata.generation]}

- name: a dry-run create answers with a uid and no resourceVersion and stores nothing
  steps:
    - {post: "/api/v1/namespaces/$ns/configmaps?dryRun=All", body: {metadata: {name: a}, data: {k: v}}}
    - {get: /api/v1/namespaces/$ns/configmaps/a}

- name: a dry-run update or delete answers as usual and changes nothing
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a}, data: {k: one}}, as: a, only: [metadata.resourceVersion]}
    - {put: "/api/v1/namespaces/$ns/configmaps/a?dryRun=All", body: "${a}", set: {/data/k: two}}
    - {delete: "/api/v1/namespaces/$ns/configmaps/a?dryRun=All"}
    - {delete: /api/v1/namespaces/$ns/configmaps/a, body: {dryRun: [All]}}
    - {get: /api/v1/namespaces/$ns/configmaps/a, only: [data, metadata.resourceVersion]}

- name: a delete with a body ignores the options in the query
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a}}, only: []}
    - {delete: "/api/v1/namespaces/$ns/configmaps/a?dryRun=All&propagationPolicy=Orphan", body: {kind: DeleteOptions, apiVersion: v1}}
    - {get: /api/v1/namespaces/$ns/configmaps/a}

- name: unknown, clashing or unreadable write options are refused
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a}}, only: []}
    - {post: "/api/v1/namespaces/$ns/configmaps?dryRun=true", body: {metadata: {name: b}}}
    - {put: "/api/v1/namespaces/$ns/configmaps/a?fieldValidation=strict", body: {metadata: {name: a}}}
    - {delete: "/api/v1/namespaces/$ns/configmaps/a?propagationPolicy=Later"}
    - {delete: "/api/v1/namespaces/$ns/configmaps/a?propagationPolicy=Background&orphanDependents=false"}
    - {delete: "/api/v1/namespaces/$ns/configmaps/a?gracePeriodSeconds=soon"}

- name: deleting a ConfigMap or a Deployment returns a Status with its uid
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a}}, only: [metadata.uid]}
    - {delete: /api/v1/namespaces/$ns/configmaps/a}
    - {get: /api/v1/namespaces/$ns/configmaps/a}
    - {post: /apis/apps/v1/namespaces/$ns/deployments, body: *deployment, only: [metadata.uid]}
    - {delete: /apis/apps/v1/namespaces/$ns/deployments/a}

- name: deleting a ServiceAccount returns the object with the resourceVersion of the deletion
  steps:
    - {post: /api/v1/namespaces/$ns/serviceaccounts, body: {metadata: {name: a}}, only: [metadata.resourceVersion]}
    - {delete: /api/v1/namespaces/$ns/serviceaccounts/a}
    - {get: /api/v1/namespaces/$ns/serviceaccounts/a}

- name: delete honours a uid precondition
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a}}, as: a, only: []}
    - {delete: /api/v1/namespaces/$ns/configmaps/a, body: {preconditions: {uid: 11111111-1111-1111-1111-111111111111}}}
    - {delete: /api/v1/namespaces/$ns/configmaps/a, body: {preconditions: {uid: "${a.metadata.uid}"}}}

- name: delete honours a resourceVersion precondition
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a}}, as: a, only: []}
    - {put: /api/v1/namespaces/$ns/configmaps/a, body: "${a}", set: {/data/k: v}, as: b, only: []}
    - {delete: /api/v1/namespaces/$ns/configmaps/a, body: {preconditions: {resourceVersion: "${a.metadata.resourceVersion}"}}}
    - {delete: /api/v1/namespaces/$ns/configmaps/a, body: {preconditions: {resourceVersion: "${b.metadata.resourceVersion}"}}}

- name: a finalizer turns delete into a deletionTimestamp, and deleting again changes nothing
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a, finalizers: [example.com/hold]}}, only: [metadata.resourceVersion]}
    - {delete: /api/v1/namespaces/$ns/configmaps/a}
    - {delete: /api/v1/namespaces/$ns/configmaps/a}
    - {get: /api/v1/namespaces/$ns/configmaps/a, only: [metadata.resourceVersion, metadata.deletionTimestamp]}

- name: removing the last finalizer of a deleted object removes it
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a, finalizers: [example.com/hold]}}, only: []}
    - {delete: /api/v1/namespaces/$ns/configmaps/a, as: a, only: [metadata.resourceVersion]}
    - {put: /api/v1/namespaces/$ns/configmaps/a, body: "${a}", set: {/metadata/finalizers: []}}
    - {get: /api/v1/namespaces/$ns/configmaps/a}

- name: an object being deleted takes edits but no new finalizer, and its name stays taken
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a, finalizers: [example.com/hold]}}, only: []}
    - {delete: /api/v1/namespaces/$ns/configmaps/a, as: a, only: []}
    - {put: /api/v1/namespaces/$ns/configmaps/a, body: "${a}", set: {/metadata/finalizers: [example.com/hold, example.com/more]}}
    - {put: /api/v1/namespaces/$ns/configmaps/a, body: "${a}", set: {/data/k: v}, only: [data, metadata.deletionTimestamp]}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a}}}

- name: an update cannot clear a deletionTimestamp
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a, finalizers: [example.com/hold]}}, only: []}
    - {delete: /api/v1/namespaces/$ns/configmaps/a, only: [metadata.resourceVersion]}
    - {put: /api/v1/namespaces/$ns/configmaps/a, body: {metadata: {name: a, finalizers: [example.com/hold]}}}

- name: marking a Deployment for deletion raises its generation once
  steps:
    - {post: /apis/apps/v1/namespaces/$ns/deployments, body: *deployment, set: {/metadata/finalizers: [example.com/hold]}, only: []}
    - {delete: /apis/apps/v1/namespaces/$ns/deployments/a, only: *deletion}
    - {delete: /apis/apps/v1/namespaces/$ns/deployments/a, only: *deletion}

- name: an unscheduled Pod is deleted at once and returned
  steps:
    - {post: /api/v1/namespaces/$ns/pods, body: *pod, only: []}
    - {delete: "/api/v1/namespaces/$ns/pods/a?gracePeriodSeconds=20", only: *deletion}
    - {get: /api/v1/namespaces/$ns/pods/a}

- name: a scheduled Pod lingers for its grace period until it is deleted with zero
  steps:
    - {post: /api/v1/namespaces/$ns/pods, body: *scheduled, only: []}
    - {delete: /api/v1/namespaces/$ns/pods/a, only: *deletion}
    - {get: /api/v1/namespaces/$ns/pods/a, only: *deletion}
    - {delete: /api/v1/namespaces/$ns/pods/a, body: {gracePeriodSeconds: 0}, only: *deletion}
    - {get: /api/v1/namespaces/$ns/pods/a}

- name: a Pod's grace period can be shortened but not lengthened or made negative
  steps:
    - {post: /api/v1/namespaces/$ns/pods, body: *scheduled, only: []}
    - {delete: "/api/v1/namespaces/$ns/pods/a?gracePeriodSeconds=600", only: *deletion}
    - {delete: "/api/v1/namespaces/$ns/pods/a?gracePeriodSeconds=900", only: *deletion}
    - {delete: "/api/v1/namespaces/$ns/pods/a?gracePeriodSeconds=300", only: *deletion}
    - {post: /api/v1/namespaces/$ns/pods, body: *scheduled, set: {/metadata/name: b}, only: []}
    - {delete: "/api/v1/namespaces/$ns/pods/b?gracePeriodSeconds=-1", only: *deletion}

- name: foreground and orphan deletion add a finalizer for the garbage collector
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a}}, only: []}
    - {delete: /api/v1/namespaces/$ns/configmaps/a, body: {propagationPolicy: Foreground}}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: b}}, only: []}
    - {delete: "/api/v1/namespaces/$ns/configmaps/b?propagationPolicy=Orphan", only: *deletion}
    - {get: /api/v1/namespaces/$ns/configmaps, only: *names}

- name: background deletion drops the garbage collector's finalizers
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a}}, only: []}
    - {delete: "/api/v1/namespaces/$ns/configmaps/a?propagationPolicy=Foreground", only: *deletion}
    - {delete: /api/v1/namespaces/$ns/configmaps/a, only: *deletion}
    - {delete: "/api/v1/namespaces/$ns/configmaps/a?propagationPolicy=Background"}
    - {get: /api/v1/namespaces/$ns/configmaps/a}

- name: orphanDependents false answers 202 while a finalizer holds the object
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a, finalizers: [example.com/hold]}}, only: []}
    - {delete: /api/v1/namespaces/$ns/configmaps/a, body: {orphanDependents: false}, only: *deletion}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: b}}, only: []}
    - {delete: /api/v1/namespaces/$ns/configmaps/b, body: {orphanDependents: false}}

- name: deletecollection returns the list of what it deleted
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: b}}, only: []}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a}, data: {k: v}}, only: []}
    - {delete: /api/v1/namespaces/$ns/configmaps}
    - {get: /api/v1/namespaces/$ns/configmaps}
    - {delete: /api/v1/namespaces/$ns/configmaps}

- name: deletecollection honours selectors and finalizers
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a, labels: {app: web}}}, only: []}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: b, labels: {app: web}, finalizers: [example.com/hold]}}, only: []}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: c}}, only: []}
    - {delete: "/api/v1/namespaces/$ns/configmaps?labelSelector=app=web", only: [items.*.metadata.name, items.*.metadata.deletionTimestamp]}
    - {get: /api/v1/namespaces/$ns/configmaps, only: [items.*.metadata.name, items.*.metadata.deletionTimestamp]}

- name: a ConfigMap's name must be a DNS subdomain
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: Upper_Case}}}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: ends-}}}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}}}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a/b}}}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: 1.dotted-name}}, only: [metadata.name]}

- name: label keys and values are validated
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a, labels: {"bad key": v}}}}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a, labels: {k: "bad value"}}}}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a, labels: {k: vvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvv}}}}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a, labels: {a/b/c: v}}}}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a, labels: {example.com/Key_1.x: "", k: vvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvvv}}}, only: [metadata.labels]}

- name: one answer lists every fault in the metadata
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: BAD, labels: {k: "a b"}, annotations: {"a b": v}, finalizers: ["a b"], generation: -1}}}
    - {get: /api/v1/namespaces/$ns/configmaps, only: *names}

- name: annotation keys and values may total 256 KiB and no more
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: seed}, data: {k: xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx}}, as: a, only: []}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: grow}, data: {k: "${a.data.k}${a.data.k}${a.data.k}${a.data.k}${a.data.k}${a.data.k}${a.data.k}${a.data.k}${a.data.k}${a.data.k}${a.data.k}${a.data.k}${a.data.k}${a.data.k}${a.data.k}${a.data.k}"}}, as: b, only: []}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: more}, data: {k: "${b.data.k}${b.data.k}${b.data.k}${b.data.k}${b.data.k}${b.data.k}${b.data.k}${b.data.k}${b.data.k}${b.data.k}${b.data.k}${b.data.k}${b.data.k}${b.data.k}${b.data.k}${b.data.k}"}}, as: c, only: []}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: fits, annotations: {k: "${c.data.k}${c.data.k}${c.data.k}${c.data.k}${c.data.k}${c.data.k}${c.data.k}${c.data.k}${c.data.k}${c.data.k}${c.data.k}${c.data.k}${c.data.k}${c.data.k}${c.data.k}${b.data.k}${b.data.k}${b.data.k}${b.data.k}${b.data.k}${b.data.k}${b.data.k}${b.data.k}${b.data.k}${b.data.k}${b.data.k}${b.data.k}${b.data.k}${b.data.k}${b.data.k}${a.data.k}${a.data.k}${a.data.k}${a.data.k}${a.data.k}${a.data.k}${a.data.k}${a.data.k}${a.data.k}${a.data.k}${a.data.k}${a.data.k}${a.data.k}${a.data.k}${a.data.k}xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"}}}, only: [metadata.name]}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: over, annotations: {k: "${c.data.k}${c.data.k}${c.data.k}${c.data.k}${c.data.k}${c.data.k}${c.data.k}${c.data.k}${c.data.k}${c.data.k}${c.data.k}${c.data.k}${c.data.k}${c.data.k}${c.data.k}${c.data.k}"}}}}

- name: an ownerReference needs all four fields, and its owner need not exist
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a, ownerReferences: [{name: o}]}}}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a, ownerReferences: [{apiVersion: example.com/v1, kind: Thing, name: o, uid: u1, controller: true, blockOwnerDeletion: true}]}}}

- name: only one ownerReference may be the controller, and exact duplicates are dropped
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a, ownerReferences: [{apiVersion: v1, kind: Pod, name: p, uid: u1, controller: true}, {apiVersion: v1, kind: Pod, name: q, uid: u2, controller: true}]}}}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a, ownerReferences: [{apiVersion: v1, kind: Pod, name: p, uid: u1}, {apiVersion: v1, kind: Pod, name: p, uid: u1}]}}, only: [metadata.ownerReferences]}

- name: a finalizer needs a domain on a ConfigMap, unless it is a standard one, but not on a Lease
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a, finalizers: [plain]}}}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a, finalizers: [orphan, foregroundDeletion]}}}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a, finalizers: [kubernetes, example.com/x, example.com/x]}}, only: [metadata.finalizers]}
    - {post: /apis/coordination.k8s.io/v1/namespaces/$ns/leases, body: {metadata: {name: a, finalizers: [plain]}}, only: [metadata.finalizers]}

- name: the namespace in a body must match the path, and a cluster-scoped object loses it
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a, namespace: default}}}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a, namespace: $ns}}, only: []}
    - {put: /api/v1/namespaces/$ns/configmaps/a, body: {metadata: {name: a, namespace: default}}}
    - {post: /api/v1/nodes, body: {metadata: {name: $ns, namespace: default}}, only: [metadata.name, metadata.namespace]}

- name: creating in a missing namespace blames the namespace, but reading does not
  steps:
    - {post: /api/v1/namespaces/$ns-none/configmaps, body: {metadata: {name: a}}}
    - {get: /api/v1/namespaces/$ns-none/configmaps/a}
    - {get: /api/v1/namespaces/$ns-none/configmaps}
    - {delete: /api/v1/namespaces/$ns-none/configmaps/a}

- name: a deleted namespace is Terminating and refuses new objects
  steps:
    - {delete: /api/v1/namespaces/$ns}
    - {settle: 0.3}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a}}}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {generateName: a-}}}
    - {delete: /api/v1/namespaces/$ns, only: [status, spec, metadata.deletionTimestamp, metadata.resourceVersion]}

- name: the default and system namespaces may not be deleted
  steps:
    - {delete: "/api/v1/namespaces/default?dryRun=All"}
    - {delete: "/api/v1/namespaces/kube-system?dryRun=All"}
    - {delete: "/api/v1/namespaces/kube-public?dryRun=All"}

- name: unknown fields are dropped with a warning, dropped silently or refused, as fieldValidation says
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a, colour: red}, spec: {size: 1}}}
    - {post: "/api/v1/namespaces/$ns/configmaps?fieldValidation=Ignore", body: {metadata: {name: b}, spec: {size: 1}}, only: [spec]}
    - {post: "/api/v1/namespaces/$ns/configmaps?fieldValidation=Warn", body: {metadata: {name: c}, spec: {size: 1}}, only: [spec]}
    - {post: "/api/v1/namespaces/$ns/configmaps?fieldValidation=Strict", body: {metadata: {name: d, colour: red}, spec: {size: 1}}}
    - {get: /api/v1/namespaces/$ns/configmaps, only: *names}

- name: of duplicate JSON keys the last value wins and maps merge, unless validation is strict
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, raw: '{"metadata": {"name": "a", "name": "b"}, "data": {"k": "1", "k": "2"}, "data": {"j": "3"}}', only: [metadata.name, data]}
    - {post: "/api/v1/namespaces/$ns/configmaps?fieldValidation=Strict", raw: '{"metadata": {"name": "c"}, "data": {"k": "1", "k": "2"}}'}

- name: field names are case-sensitive
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a, Labels: {k: v}}, Data: {k: v}}}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {Name: b}}}
    - {post: "/api/v1/namespaces/$ns/configmaps?fieldValidation=Strict", body: {metadata: {name: c}, DATA: {k: v}}}

- name: a value of the wrong JSON type is a BadRequest
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a}, data: {k: 1}}}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a, labels: [k]}}}
    - {post: "/api/v1/namespaces/$ns/configmaps?fieldValidation=Ignore", body: {metadata: {name: a}, immutable: "true"}}
    - {post: /apis/coordination.k8s.io/v1/namespaces/$ns/leases, body: {metadata: {name: a}, spec: {leaseDurationSeconds: "15"}}}
    - {post: /apis/coordination.k8s.io/v1/namespaces/$ns/leases, body: {metadata: {name: a}, spec: {leaseDurationSeconds: 1.5}}}

- name: null fields and empty collections vanish, but a null map value becomes an empty string
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a, creationTimestamp: null, labels: null, annotations: {}, finalizers: []}, data: {k: null}, immutable: null}}
    - {post: /apis/coordination.k8s.io/v1/namespaces/$ns/leases, body: {metadata: {name: a}, spec: null}}

- name: a request body may be YAML, where a bare yes is not a string
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, headers: *yaml, raw: "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a  # a comment\ndata:\n  text: |\n    one\n    two\n  number: '1'\n"}
    - {put: /api/v1/namespaces/$ns/configmaps/a, headers: *yaml, raw: "metadata: {name: a}\ndata: {k: v}\n", only: [data]}
    - {post: /api/v1/namespaces/$ns/configmaps, headers: *yaml, raw: "metadata: {name: b}\ndata: {k: yes}\n"}
    - {post: /api/v1/namespaces/$ns/configmaps, headers: *yaml, raw: "metadata: [unclosed\n"}

- name: quantities come back in canonical form
  steps:
    - {post: /api/v1/namespaces/$ns/pods, body: *pod, set: {/spec/containers/0/resources: {limits: {cpu: 0.5, memory: 1024Mi, ephemeral-storage: 1.5Gi}, requests: {cpu: "0.0001", memory: 1000000, ephemeral-storage: "1e3"}}}, only: [spec.containers.0.resources]}
    - {post: /api/v1/namespaces/$ns/pods, body: *pod, set: {/metadata/name: b, /spec/containers/0/resources: {limits: {cpu: 2000m, memory: 1000M}}}, only: [spec.containers.0.resources.limits]}
    - {post: /api/v1/namespaces/$ns/pods, body: *pod, set: {/metadata/name: c, /spec/containers/0/resources: {limits: {memory: 1GB}}}, only: []}

- name: an int-or-string keeps the type that it was sent with
  steps:
    - {post: /apis/apps/v1/namespaces/$ns/deployments, body: *deployment, set: {/spec/strategy: {rollingUpdate: {maxSurge: 2, maxUnavailable: 10%}}}, only: [spec.strategy]}
    - {put: /apis/apps/v1/namespaces/$ns/deployments/a, body: *deployment, set: {/spec/strategy: {rollingUpdate: {maxSurge: "2"}}}}
    - {put: /apis/apps/v1/namespaces/$ns/deployments/a, body: *deployment, set: {/spec/strategy: {rollingUpdate: {maxSurge: 1.5}}}}

- name: a body of another kind or version is a BadRequest
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {apiVersion: v1, kind: Secret, metadata: {name: a}}}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {apiVersion: v2, kind: ConfigMap, metadata: {name: a}}}
    - {post: /apis/coordination.k8s.io/v1/namespaces/$ns/leases, body: {apiVersion: v1, kind: Lease, metadata: {name: a}}}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {kind: ConfigMap, metadata: {name: a}}, only: [apiVersion, kind]}

- name: malformed bodies are BadRequests
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, raw: '{"metadata": {"name": "a"'}
    - {post: /api/v1/namespaces/$ns/configmaps, raw: '[]'}
    - {post: /api/v1/namespaces/$ns/configmaps, raw: "metadata:\n  name: a\n"}
    - {post: /api/v1/namespaces/$ns/configmaps, raw: ''}

- name: unknown resources, versions and subresources are NotFound
  steps:
    - {get: /api/v1/namespaces/$ns/widgets}
    - {get: /apis/apps/v9/namespaces/$ns/deployments}
    - {get: /apis/none.example.com/v1/things}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a}}, only: []}
    - {get: /api/v1/namespaces/$ns/configmaps/a/status}
    - {get: /api/v1/configmaps/a}
    - {get: /api/v1/namespaces/$ns/nodes}

- name: a verb that a path does not serve is MethodNotAllowed
  steps:
    - {put: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a}}}
    - {post: /api/v1/namespaces/$ns/configmaps/a, body: {metadata: {name: a}}}
    - {post: "/api/v1/configmaps?dryRun=All", body: {metadata: {name: a, namespace: $ns}}}
    - {delete: "/api/v1/configmaps?labelSelector=run=$ns"}
    - {delete: "/api/v1/namespaces?labelSelector=run=$ns"}

- name: an unknown Content-Type is 415 and an unknown Accept is 406
  steps:
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a}}, headers: {Content-Type: text/plain}}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a}}, headers: {Accept: text/html}}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a}}, headers: {Content-Type: null}, only: [metadata.name]}
    - {put: /api/v1/namespaces/$ns/configmaps/a, body: {metadata: {name: a}}, headers: {Content-Type: "application/json; charset=utf-8"}, only: [metadata.name]}
    - {get: /api/v1/namespaces/$ns/configmaps/a, headers: {Accept: application/xml}}

- name: a trailing slash and unknown query parameters are ignored
  steps:
    - {post: "/api/v1/namespaces/$ns/configmaps/?colour=red", body: {metadata: {name: a}}, only: [metadata.name]}
    - {get: /api/v1/namespaces/$ns/configmaps/a/, only: [kind, metadata.name]}
    - {get: "/api/v1/namespaces/$ns/configmaps/?pretty=true&timeout=30s", only: [kind, items.*.metadata.name]}
    - {delete: /api/v1/namespaces/$ns/configmaps/a/}
