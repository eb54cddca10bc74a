# The less obvious rules of Services, Events and the cluster's configuration kinds.
- table: &table {Accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}
  service: &service {metadata: {name: a}, spec: {ports: [{name: a, port: 80}]}}
  claim: &claim {metadata: {name: a}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}}
  rules: &rules [{apiGroups: [absent.example.com], apiVersions: [v1], resources: [absentees], operations: [CREATE]}]

- name: a dry run shows stand-ins for a Service's address and node ports
  steps:
    - {post: "/api/v1/namespaces/$ns/services?dryRun=All", body: *service, set: {/spec/type: LoadBalancer, /spec/externalTrafficPolicy: Local}, only: [spec]}
- name: TCP and UDP on one port share a node port, but two ports cannot
  steps:
    - {post: /api/v1/namespaces/$ns/services, body: *service, set: {/spec/type: NodePort, /spec/ports: [{name: a, port: 53}, {name: b, port: 53, protocol: UDP}]}, only: [spec.ports]}
    - {post: /api/v1/namespaces/$ns/services, body: *service, set: {/metadata/name: b, /spec/type: NodePort, /spec/ports: [{name: a, port: 80, nodePort: 30071}, {name: b, port: 81, nodePort: 30071, protocol: UDP}]}}
- name: a replace keeps node ports by name, unless another port now asks for them
  steps:
    - {post: /api/v1/namespaces/$ns/services, body: *service, set: {/spec/type: NodePort, /spec/ports: [{name: a, port: 80, nodePort: 30072}, {name: b, port: 81, nodePort: 30073}]}, only: []}
    - {put: /api/v1/namespaces/$ns/services/a, body: *service, set: {/spec/type: NodePort, /spec/ports: [{name: b, port: 90}, {name: a, port: 91}]}, only: [spec.ports]}
    - {put: /api/v1/namespaces/$ns/services/a, body: *service, set: {/spec/type: NodePort, /spec/ports: [{name: a, port: 80, nodePort: 30073}, {name: b, port: 81}]}, only: [spec.ports]}
- name: a change of type sheds what the old type needed, except the source ranges
  steps:
    - {post: /api/v1/namespaces/$ns/services, body: *service, set: {/spec/type: LoadBalancer, /spec/loadBalancerClass: example.com/lb, /spec/externalTrafficPolicy: Local, /spec/loadBalancerSourceRanges: [192.0.2.0/24]}, only: []}
    - {patch: /api/v1/namespaces/$ns/services/a, body: {spec: {type: ClusterIP}}}
    - {patch: /api/v1/namespaces/$ns/services/a, body: {spec: {type: ClusterIP, loadBalancerSourceRanges: null}}, only: [spec]}
- name: a client's own IPAddress keeps a Service from that address
  steps:
    - {post: /apis/networking.k8s.io/v1/ipaddresses, body: {metadata: {name: 10.0.0.71}, spec: {parentRef: {resource: gateways, name: edge}}}, only: []}
    - {settle: 1}
    - {post: /api/v1/namespaces/$ns/services, body: *service, set: {/spec/clusterIP: 10.0.0.71}}
- name: a second ServiceCIDR offers its addresses to Services that ask for them
  steps:
    - {post: /apis/networking.k8s.io/v1/servicecidrs, body: {metadata: {name: $ns}, spec: {cidrs: [198.51.100.0/30]}}, only: []}
    - {settle: 2}
    - {post: /api/v1/namespaces/$ns/services, body: *service, set: {/spec/clusterIP: 198.51.100.1}, only: [spec.clusterIPs]}
    - {delete: /apis/networking.k8s.io/v1/servicecidrs/$ns, only: []}
- name: addresses in old spellings pass with a warning, and local ones do not pass
  steps:
    - {post: /api/v1/namespaces/$ns/services, body: *service, set: {/spec/externalIPs: [192.0.02.1, "::ffff:192.0.2.2", "2001:DB8::1"]}, only: [spec.externalIPs]}
    - {post: /api/v1/namespaces/$ns/endpoints, body: {metadata: {name: a}, subsets: [{addresses: [{ip: 127.0.0.1}, {ip: "fe80::1"}]}]}}
    - {post: /apis/networking.k8s.io/v1/namespaces/$ns/networkpolicies, body: {metadata: {name: a}, spec: {ingress: [{from: [{ipBlock: {cidr: 192.0.2.1/24}}]}]}}, only: []}
- name: an Event about a Node belongs in the default namespace
  steps:
    - {post: "/api/v1/namespaces/default/events?dryRun=All", body: {metadata: {name: "system:a"}, involvedObject: {kind: Node, name: a}}, only: [metadata.name]}
    - {post: /api/v1/namespaces/$ns/events, body: {metadata: {name: a}, involvedObject: {kind: Node, name: a}}}
- name: a watch through events.k8s.io selects core Events by the renamed fields
  steps:
    - {watch: "/apis/events.k8s.io/v1/namespaces/$ns/events?watch=true&fieldSelector=regarding.name%3Dweb", as: w}
    - {post: /api/v1/namespaces/$ns/events, body: {metadata: {name: a}, involvedObject: {kind: Pod, namespace: $ns, name: db}}, only: []}
    - {post: /api/v1/namespaces/$ns/events, body: {metadata: {name: b}, involvedObject: {kind: Pod, namespace: $ns, name: web}, message: hello}, only: []}
    - {events: w, count: 1, only: ["*.object.metadata.name", "*.object.note"]}
- name: the system priority classes can be neither imitated nor deleted
  steps:
    - {post: /apis/scheduling.k8s.io/v1/priorityclasses, body: {metadata: {name: system-$ns}, value: 1}}
    - {delete: /apis/scheduling.k8s.io/v1/priorityclasses/system-node-critical}
- name: a fresh server holds its flow schemas, priority levels, default range and component statuses
  steps:
    - {get: /apis/flowcontrol.apiserver.k8s.io/v1/flowschemas, only: [items.*.metadata.name, items.*.spec, items.*.status]}
    - {get: /apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations, only: [items.*.metadata.name, items.*.spec]}
    - {get: /apis/networking.k8s.io/v1/servicecidrs/kubernetes, only: [spec, status]}
    - {get: /apis/networking.k8s.io/v1/ipaddresses/10.0.0.1}
    - {get: /api/v1/componentstatuses/etcd-0}
- name: the Table marks the default StorageClass
  steps:
    - {post: /apis/storage.k8s.io/v1/storageclasses, body: {metadata: {name: $ns, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}, provisioner: a}, only: []}
    - {get: /apis/storage.k8s.io/v1/storageclasses/$ns, headers: *table, only: [rows.*.cells]}
    - {delete: /apis/storage.k8s.io/v1/storageclasses/$ns, only: []}
- name: fields behind closed feature gates are dropped without a word
  steps:
    - {post: /apis/coordination.k8s.io/v1/namespaces/$ns/leases, body: {metadata: {name: a}, spec: {strategy: Odd, preferredHolder: a}}, only: [spec]}
    - {post: /apis/resource.k8s.io/v1/deviceclasses, body: {metadata: {name: $ns}, spec: {extendedResourceName: example.com/gpu}}, only: [spec]}
- name: admin access to a device needs a label on the namespace
  steps:
    - {post: /apis/resource.k8s.io/v1/namespaces/$ns/resourceclaims, body: *claim, set: {/spec/devices/requests/0/exactly/adminAccess: true}}
    - {patch: /api/v1/namespaces/$ns, body: {metadata: {labels: {resource.kubernetes.io/admin-access: "true"}}}, only: []}
    - {post: /apis/resource.k8s.io/v1/namespaces/$ns/resourceclaims, body: *claim, set: {/spec/devices/requests/0/exactly/adminAccess: true}, only: [spec]}
- name: releasing a claim's devices drops their status
  steps:
    - {post: /apis/resource.k8s.io/v1/namespaces/$ns/resourceclaims, body: *claim, only: []}
    - {patch: /apis/resource.k8s.io/v1/namespaces/$ns/resourceclaims/a/status, body: {status: {allocation: {devices: {results: [{request: gpu, driver: a, pool: b, device: c}]}}, devices: [{driver: a, pool: b, device: c}]}}, only: [status]}
    - {patch: /apis/resource.k8s.io/v1/namespaces/$ns/resourceclaims/a/status, body: {status: {allocation: null}}, only: [status]}
- name: a policy's expressions are typed, and its variables are known by name
  steps:
    - post: /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies
      body:
        metadata: {name: $ns}
        spec:
          matchConstraints: {resourceRules: *rules}
          variables: [{name: size, expression: "1"}]
          validations: [{expression: object.spec.ready}, {expression: variables.sise > 0}, {expression: params.a == 1}, {expression: "true", messageExpression: variables.size}]
