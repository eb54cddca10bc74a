# The corners of webhooks and validating policies.
- anchors:
    - &here {matchLabels: {kubernetes.io/metadata.name: $ns}}
    - &rule {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE], scope: Namespaced}
    - &hook {name: first.example.com, clientConfig: "${h}", sideEffects: None, admissionReviewVersions: [v1], namespaceSelector: *here, rules: [*rule]}
    - &second {<<: *hook, name: second.example.com, clientConfig: "${g}"}
    - &match {namespaceSelector: *here, resourceRules: [{<<: *rule, operations: [CREATE, UPDATE, DELETE]}]}
    - &bind {post: /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings, body: {metadata: {name: $ns}, spec: {policyName: $ns, validationActions: [Deny]}}, only: []}
    - &validating {post: /apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations, only: []}
    - &mutating {post: /apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations, only: []}
    - &policy {post: /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies, only: []}
    - &pod {metadata: {name: a}, spec: {containers: [{name: app, image: app}]}}
    - &a {metadata: {name: a}, data: {k: v}}
    - &create {post: /api/v1/namespaces/$ns/configmaps, body: *a}

- name: exec, attach, port-forward and proxy are reviewed as CONNECT with their options
  steps:
    - {hook: h, reply: {allowed: false}}
    - {<<: *validating, body: {metadata: {name: $ns}, webhooks: [{<<: *hook, rules: [{<<: *rule, resources: [pods/*, services/proxy], operations: [CONNECT]}]}]}}
    - {post: /api/v1/namespaces/$ns/pods, body: *pod, only: []}
    - settle: 1
    - {post: "/api/v1/namespaces/$ns/pods/a/exec?command=ls&command=-l&container=app&stdout=true&tty=false"}
    - {get: "/api/v1/namespaces/$ns/pods/missing/attach?stdin=1"}
    - {get: "/api/v1/namespaces/$ns/pods/a/portforward?ports=80,81"}
    - {get: "/api/v1/namespaces/$ns/services/a/proxy"}
    - {calls: h}

- name: a binding, an eviction and a token request are reviewed as creates of their own kinds
  steps:
    - {hook: h}
    - {<<: *validating, body: {metadata: {name: $ns}, webhooks: [{<<: *hook, rules: [{<<: *rule, resources: [pods/binding, pods/eviction, serviceaccounts/token]}, {<<: *rule, resources: [pods], operations: [UPDATE, DELETE]}]}]}}
    - {post: /api/v1/namespaces/$ns/pods, body: *pod, only: []}
    - {post: /api/v1/namespaces/$ns/serviceaccounts, body: {metadata: {name: a}}, only: []}
    - settle: 1
    - {post: /api/v1/namespaces/$ns/pods/a/binding, body: {metadata: {name: a}, target: {name: node}}}
    - {post: /api/v1/namespaces/$ns/pods/a/eviction, body: {apiVersion: policy/v1, kind: Eviction, metadata: {name: a}}}
    - {post: /api/v1/namespaces/$ns/serviceaccounts/a/token, body: {}, only: []}
    - {calls: h}

- name: a scale write is reviewed as a Scale, and a collection's delete once for each object
  steps:
    - {hook: h, reply: {allowed: true, patch: [{op: replace, path: /spec/replicas, value: 7}]}}
    - {hook: g}
    - {<<: *mutating, body: {metadata: {name: $ns}, webhooks: [{<<: *hook, rules: [{<<: *rule, apiGroups: [apps], resources: ["*/scale"], operations: ["*"]}]}]}}
    - {<<: *validating, body: {metadata: {name: $ns}, webhooks: [{<<: *second, rules: [{<<: *rule, operations: [DELETE]}]}]}}
    - {post: /apis/apps/v1/namespaces/$ns/deployments, body: {metadata: {name: a}, spec: {selector: {matchLabels: {a: b}}, template: {<<: *pod, metadata: {labels: {a: b}}}}}, only: []}
    - {<<: *create, only: []}
    - settle: 1
    - {patch: /apis/apps/v1/namespaces/$ns/deployments/a/scale, body: {spec: {replicas: 2}}, only: [spec]}
    - {calls: h}
    - {delete: /api/v1/namespaces/$ns/configmaps, only: []}
    - {calls: g}

- name: a webhook for one version of a kind sees a write to another, converted
  steps:
    - {hook: h, reply: {allowed: true, patch: [{op: add, path: /spec/targetCPUUtilizationPercentage, value: 55}]}}
    - {hook: g}
    - {<<: *mutating, body: {metadata: {name: $ns}, webhooks: [{<<: *hook, admissionReviewVersions: [v1beta1], rules: [&v1 {<<: *rule, apiGroups: [autoscaling], resources: [horizontalpodautoscalers]}]}, {<<: *second, matchPolicy: Exact, rules: [*v1]}]}}
    - settle: 1
    - {post: /apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers, body: {metadata: {name: a}, spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}}, only: [spec]}
    - {calls: h}
    - {calls: g}

- name: a patch that does not apply, or that moves the object, fails the request
  steps:
    - {hook: h, reply: {allowed: true, patch: [{op: remove, path: /data/missing}]}}
    - {hook: g, reply: {allowed: true, patch: [{op: replace, path: /metadata/namespace, value: default}]}}
    - {hook: f, reply: {allowed: true, patch: [{op: add, path: /data, value: 5}]}}
    - {hook: e, reply: {allowed: true, patch: [{op: replace, path: /metadata/name, value: renamed}, {op: add, path: /unknown, value: 1}]}}
    - <<: *mutating
      body:
        metadata: {name: $ns}
        webhooks:
          - {<<: *hook, failurePolicy: Ignore, objectSelector: {matchLabels: {to: h}}}
          - {<<: *second, objectSelector: {matchLabels: {to: g}}}
          - {<<: *hook, name: third.example.com, clientConfig: "${f}", objectSelector: {matchLabels: {to: f}}}
          - {<<: *hook, name: fourth.example.com, clientConfig: "${e}", objectSelector: {matchLabels: {to: e}}, rules: [{<<: *rule, operations: ["*"]}]}
    - settle: 1
    - {<<: *create, set: {/metadata/labels: {to: h}}}
    - {<<: *create, set: {/metadata/labels: {to: g}}}
    - {<<: *create, set: {/metadata/labels: {to: f}}}
    - {<<: *create, set: {/metadata/labels: {to: e}}, only: [metadata.name]}
    - {<<: *create, only: []}
    - {patch: /api/v1/namespaces/$ns/configmaps/a, body: {metadata: {labels: {to: e}}}}
    - {delete: /api/v1/namespaces/$ns/configmaps/renamed}

- name: a webhook's HTTP status is worded by its code, and a missing service by its name
  steps:
    - {hook: h, code: 404}
    - {hook: g, code: 403}
    - {hook: f, code: 409}
    - <<: *validating
      body:
        metadata: {name: $ns}
        webhooks:
          - {<<: *hook, objectSelector: {matchLabels: {to: h}}}
          - {<<: *second, objectSelector: {matchLabels: {to: g}}}
          - {<<: *hook, name: third.example.com, clientConfig: "${f}", objectSelector: {matchLabels: {to: f}}}
          - {<<: *hook, name: fourth.example.com, clientConfig: {service: {namespace: $ns, name: none, path: /check}}, objectSelector: {matchLabels: {to: e}}}
    - settle: 1
    - {<<: *create, set: {/metadata/labels: {to: h}}}
    - {<<: *create, set: {/metadata/labels: {to: g}}}
    - {<<: *create, set: {/metadata/labels: {to: f}}}
    - {<<: *create, set: {/metadata/labels: {to: e}}}

- name: a namespace is reviewed by its own labels, with a generated name still empty
  steps:
    - {hook: h}
    - {<<: *mutating, body: {metadata: {name: $ns}, webhooks: [{<<: *hook, namespaceSelector: {matchLabels: {of: $ns}}, rules: [{<<: *rule, resources: [namespaces], scope: Cluster, operations: ["*"]}, *rule]}]}}
    - settle: 1
    - {post: /api/v1/namespaces, body: {metadata: {name: $ns-b, labels: {of: $ns}}}, only: []}
    - settle: 1
    - {post: "/api/v1/namespaces/$ns-b/configmaps?fieldValidation=Strict", body: {metadata: {generateName: a-}}, only: []}
    - {delete: /api/v1/namespaces/$ns-b, only: []}
    - {calls: h}

- name: a policy's expression that fails denies, unless failures are ignored
  steps:
    - {<<: *policy, body: {metadata: {name: $ns}, spec: {matchConstraints: *match, variables: [{name: size, expression: "int(object.data.size)"}], validations: [{expression: "object.data.k == 'v'"}, {expression: "variables.size < 3", messageExpression: "'too big: ' + object.data.missing", message: too big}]}}}
    - *bind
    - settle: 2
    - {<<: *create, set: {/data: null}}
    - *create
    - {<<: *create, set: {/data/size: "5"}}
    - {<<: *create, set: {/data/size: "1"}, only: []}
    - {delete: /api/v1/namespaces/$ns/configmaps/a}
    - {patch: /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies/$ns, body: {spec: {failurePolicy: Ignore}}, only: []}
    - {delete: /api/v1/namespaces/$ns/configmaps/a, until: 200, only: []}

- name: a policy asks the authorizer, and reads the request's user and options
  steps:
    - <<: *policy
      body:
        metadata: {name: $ns}
        spec:
          matchConstraints: *match
          matchConditions: [{name: creates, expression: "request.operation == 'CREATE' && oldObject == null"}]
          variables: [{name: may, expression: "string(authorizer.requestResource.check('delete').allowed()) + authorizer.serviceAccount('a', 'b').path('/healthz').check('get').reason().split(' ')[0]"}]
          validations:
            - expression: "variables.may == ''"
              reason: Forbidden
              messageExpression: "[variables.may, request.userInfo.username, string(request.dryRun), request.options.kind, request.kind.kind, string(has(request.subResource)), namespaceObject.status.phase].join('|')"
    - *bind
    - settle: 2
    - *create

- name: a policy runs once for each parameter that its binding selects
  steps:
    - {post: /api/v1/namespaces/$ns/secrets, body: {metadata: {name: one, labels: {max: "9"}}}, only: []}
    - {<<: *policy, body: {metadata: {name: $ns}, spec: {paramKind: {apiVersion: v1, kind: Secret}, matchConstraints: *match, validations: [{expression: "size(object.data.k) <= int(params.metadata.labels.max)", messageExpression: "'over ' + params.metadata.name"}]}}}
    - {<<: *bind, set: {/spec/validationActions: [Warn, Audit], /spec/paramRef: {selector: {}, parameterNotFoundAction: Deny}}}
    - {post: /api/v1/namespaces/$ns/secrets, body: {metadata: {name: two, labels: {max: "0"}}}, only: []}
    - settle: 3
    - {<<: *create, only: []}
    - {delete: /api/v1/namespaces/$ns/secrets, only: []}
    - settle: 1
    - {<<: *create, set: {/metadata/name: b}}

- name: a policy sees a custom object in its rule's version, a subresource, and the exclusions of its binding
  steps:
    - crd:
        metadata: {name: widgets.$ns.example.com}
        spec: {group: $ns.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [&version {name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}, {<<: *version, name: v2, storage: false}]}
    - {<<: *policy, body: {metadata: {name: $ns}, spec: {matchConstraints: {resourceRules: [&widgets {apiGroups: [$ns.example.com], apiVersions: [v1], resources: [widgets, widgets/status], operations: ["*"]}]}, validations: [{expression: "!has(object.status) && object.?size.orValue(0) < 5", messageExpression: "object.apiVersion + ' ' + request.requestKind.version + ' ' + request.name + ' ' + request.?subResource.orValue('-')"}]}}}
    - {<<: *bind, set: {/spec/matchResources: {excludeResourceRules: [{<<: *widgets, resourceNames: [free]}]}}}
    - settle: 3
    - {post: /apis/$ns.example.com/v2/namespaces/$ns/widgets, body: &widget {apiVersion: $ns.example.com/v2, kind: Widget, metadata: {name: a}, size: 9}}
    - {post: /apis/$ns.example.com/v2/namespaces/$ns/widgets, body: *widget, set: {/metadata/name: free}, only: []}
    - {post: /apis/$ns.example.com/v2/namespaces/$ns/widgets, body: *widget, set: {/size: 1}, only: []}
    - {patch: /apis/$ns.example.com/v1/namespaces/$ns/widgets/a/status, body: {status: {ready: true}}}

- name: a policy that is misconfigured, or whose condition or message fails, says how
  steps:
    - {<<: *policy, body: {metadata: {name: $ns}, spec: {matchConstraints: *match, matchConditions: [{name: sized, expression: "object.data.size != '0'"}], auditAnnotations: [{key: note, valueExpression: "string(object.data.note)"}], validations: [{expression: "object.data.size == '1'", messageExpression: "' '"}]}}}
    - *bind
    - settle: 2
    - *create
    - {<<: *create, set: {/data/size: "2"}}
    - {<<: *create, set: {/data/size: "1"}}
    - {patch: /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies/$ns, body: {spec: {paramKind: {apiVersion: none.example.com/v1, kind: Limit}}}, only: []}
    - settle: 2
    - *create

- name: an update that a webhook undoes changes nothing, and a denial carries its warnings
  steps:
    - {hook: h, reply: {allowed: true, patch: [{op: replace, path: /data/k, value: v}]}}
    - {hook: g, reply: {allowed: false, warnings: [mind], status: {reason: NotToday, code: 200}}}
    - {<<: *create, as: before, only: [metadata.resourceVersion]}
    - {<<: *mutating, body: {metadata: {name: $ns}, webhooks: [{<<: *hook, rules: [{<<: *rule, operations: [UPDATE]}]}]}}
    - {<<: *validating, body: {metadata: {name: $ns}, webhooks: [{<<: *second, rules: [{<<: *rule, operations: [DELETE]}]}]}}
    - settle: 1
    - {patch: /api/v1/namespaces/$ns/configmaps/a, body: {data: {k: w}}, only: [data, metadata.resourceVersion]}
    - {put: /api/v1/namespaces/$ns/configmaps/a, body: "${before}", set: {/metadata/resourceVersion: "1"}}
    - {calls: h}
    - {delete: "/api/v1/namespaces/$ns/configmaps/a?gracePeriodSeconds=5&dryRun=All"}
    - {delete: /api/v1/namespaces/$ns/configmaps/missing}
    - {calls: g}

- name: a webhook sees a pod after the plugins, which run again on what it adds
  steps:
    - {hook: h, reply: {allowed: true, patch: [{op: add, path: /spec/containers/-, value: {name: proxy, image: proxy}}]}}
    - {post: /api/v1/namespaces/$ns/limitranges, body: {metadata: {name: a}, spec: {limits: [{type: Container, default: {cpu: 200m}}]}}, only: []}
    - {<<: *mutating, body: {metadata: {name: $ns}, webhooks: [{<<: *hook, rules: [{<<: *rule, resources: [pods]}]}]}}
    - settle: 1
    - {post: /api/v1/namespaces/$ns/pods, body: *pod, only: [metadata.annotations, spec, status]}
    - {calls: h}
