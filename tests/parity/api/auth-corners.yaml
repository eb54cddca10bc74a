# The corners of impersonation, RBAC, tokens and the reviews.
- anchors:
    - &dev {kind: User, name: dev-$ns}
    - &asDev {Impersonate-User: dev-$ns}
    - &maps {apiGroups: [""], resources: [configmaps]}
    - &role {post: /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/roles, only: []}
    - &bind {post: /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/rolebindings, body: {metadata: {name: a}, roleRef: {kind: Role, name: a}, subjects: [*dev]}, only: []}
    - &account {post: /api/v1/namespaces/$ns/serviceaccounts, body: {metadata: {name: robot}}, only: []}
    - &token {post: /api/v1/namespaces/$ns/serviceaccounts/robot/token}
    - &whoami {post: /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status]}
    - &review {post: /apis/authorization.k8s.io/v1/subjectaccessreviews}

- name: impersonation takes a malformed account for a user, and given groups in place of an account's own
  steps:
    - {<<: *whoami, headers: {Impersonate-User: "system:serviceaccount:Bad_NS:x"}}
    - {<<: *whoami, headers: {Impersonate-User: "system:serviceaccount:a:b", Impersonate-Group: team}}
    - {<<: *whoami, headers: {Impersonate-User: a, Impersonate-Extra-Example.com%2FKey: v}}
    - {<<: *whoami, headers: {Impersonate-Other: a}, only: [status.userInfo.username]}
    - {<<: *whoami, headers: {Authorization: null, Impersonate-User: a}}
    - {<<: *whoami, headers: {Authorization: Basic YTpi}}

- name: a refusal comes before any other fault of a request
  steps:
    - {get: /apis/none.example.com/v1/things, headers: *asDev}
    - {get: /api/v1/namespaces/$ns/pods/a/log, headers: *asDev}
    - {post: /api/v1/namespaces/$ns/pods/a/exec, headers: *asDev}
    - {get: /api/v1/namespaces/$ns/pods/a/proxy/x/y, headers: *asDev}
    - {get: /api/v1/namespaces/$ns/pods, headers: {<<: *asDev, Accept: text/html}}
    - {get: /api/v1/watch/namespaces/$ns/pods/a, headers: *asDev}
    - {put: /api/v1/namespaces/$ns/finalize, headers: *asDev, body: {}}
    - {post: /version, headers: *asDev}
    - {get: /metrics, headers: *asDev}
    - {get: /, headers: *asDev}

- name: a rules review lists what a user holds in a namespace
  steps:
    - {<<: *role, body: {metadata: {name: a}, rules: [{<<: *maps, verbs: [get], resourceNames: [a]}]}}
    - *bind
    - {<<: *bind, set: {/metadata/name: b, /roleRef/name: missing}}
    - settle: 1
    - {post: /apis/authorization.k8s.io/v1/selfsubjectrulesreviews, headers: {<<: *asDev, Impersonate-Group: system:unauthenticated}, body: {spec: {namespace: $ns}}}
    - {post: /apis/authorization.k8s.io/v1/selfsubjectrulesreviews, headers: *asDev, body: {spec: {namespace: $ns}}, only: [spec, status.incomplete, status.evaluationError]}
    - {<<: *review, body: {spec: {user: dev-$ns, resourceAttributes: {namespace: $ns, verb: get, resource: configmaps, name: a}}}}
    - {<<: *review, body: {spec: {user: dev-$ns, resourceAttributes: {namespace: $ns, verb: list, resource: configmaps}}}}
    - {post: /apis/authorization.k8s.io/v1/namespaces/$ns/localsubjectaccessreviews, body: {spec: {user: dev-$ns, resourceAttributes: {namespace: $ns, verb: get, resource: configmaps, name: a}}}}
    - {<<: *review, body: {spec: {user: a, resourceAttributes: {verb: list, resource: pods, labelSelector: {rawSelector: a=b, requirements: [{key: a, operator: In}]}, fieldSelector: {}}}}}

- name: an escalation lists each missing permission, and binding a missing role is not found
  steps:
    - {<<: *role, body: {metadata: {name: a}, rules: [{apiGroups: [rbac.authorization.k8s.io], resources: ["*"], verbs: [create, get, patch]}, {<<: *maps, verbs: [get]}]}}
    - *bind
    - {get: /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/roles/a, headers: *asDev, until: 200, only: []}
    - {<<: *role, headers: *asDev, body: {metadata: {name: b}, rules: [{apiGroups: ["", apps], resources: [configmaps, pods/log], verbs: [list, get, list]}, {<<: *maps, resourceNames: [x, y], verbs: ["*"]}]}}
    - {<<: *role, headers: *asDev, body: {metadata: {name: Bad/Name}, rules: [{<<: *maps, verbs: [list]}]}}
    - {<<: *bind, headers: *asDev, set: {/metadata/name: b, /roleRef/name: missing}}
    - {<<: *bind, headers: *asDev, set: {/metadata/name: b, /roleRef: {kind: ClusterRole, name: "system:public-info-viewer"}}}
    - {patch: /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/roles/a, headers: *asDev, type: json, body: [{op: add, path: /rules/1/verbs/-, value: delete}]}
    - {patch: "/apis/rbac.authorization.k8s.io/v1/namespaces/$ns/roles/c?fieldManager=me", headers: *asDev, type: apply, body: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: c}, rules: [{<<: *maps, verbs: [list]}]}}

- name: a token bound to a secret dies with it
  steps:
    - *account
    - {post: /api/v1/namespaces/$ns/secrets, body: {metadata: {name: s}}, only: []}
    - {<<: *token, body: {metadata: {name: other}}}
    - {<<: *token, body: {spec: {expirationSeconds: 5}}}
    - {<<: *token, body: {spec: {boundObjectRef: {apiVersion: v1, kind: ConfigMap, name: s}}}}
    - {<<: *token, body: {spec: {boundObjectRef: {apiVersion: v1, kind: Secret, name: s}}}, as: t, only: [spec, metadata]}
    - {post: /apis/authentication.k8s.io/v1/tokenreviews, body: {spec: {token: "${t.status.token}", audiences: [other]}}, only: [status]}
    - {delete: /api/v1/namespaces/$ns/secrets/s, only: []}
    - settle: 11
    - {post: /apis/authentication.k8s.io/v1/tokenreviews, body: {spec: {token: "${t.status.token}"}}, only: [status]}
