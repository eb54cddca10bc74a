- anchors:
    - &aggregated {Accept: "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"}

- name: discovery gives storage version hashes, and the group of a subresource of another kind
  steps:
    - {get: /api/v1}
    - {get: /apis/apps/v1}
    - {get: /apis/resource.k8s.io/v1}
    - {get: /api, headers: *aggregated}

- name: discovery is read-only, and refuses formats that it does not have
  steps:
    - {post: /api/v1, body: {}}
    - {post: /version, body: {}}
    - {get: /apis, headers: {Accept: "application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList"}}
    - {get: /apis/none.example.com/v1}

- name: each health endpoint has its own checks
  steps:
    - {get: /readyz/shutdown}
    - {get: /livez/shutdown}
    - {get: /healthz/etcd}
    - {get: /healthz/}
    - {get: "/readyz?exclude=etcd"}

- name: OpenAPI documents name the version, and an unknown group has none
  steps:
    - get: /openapi/v3/apis/apps/v1
      only: [openapi, info]
    - get: /openapi/v3/apis/none/v1
    - get: /openapi/v2
      only: [swagger, info]

- name: a CRD's versions are ranked, and each has an APIService while it is served
  steps:
    - crd:
        metadata: {name: widgets.$ns.example.com}
        spec:
          group: $ns.example.com
          scope: Namespaced
          names: {kind: Widget, plural: widgets}
          versions:
            - {name: v1alpha1, served: true, storage: false, schema: &schema {openAPIV3Schema: {type: object}}}
            - {name: other, served: true, storage: false, schema: *schema}
            - {name: v1, served: true, storage: true, schema: *schema}
            - {name: v10beta2, served: true, storage: false, schema: *schema}
            - {name: v2, served: true, storage: false, schema: *schema}
            - {name: v3, served: false, storage: false, schema: *schema}
    - {settle: 2}
    - {get: /apis/$ns.example.com}
    - {get: /apis/apiregistration.k8s.io/v1/apiservices/v2.$ns.example.com}
    - {get: /apis/apiregistration.k8s.io/v1/apiservices/v3.$ns.example.com}
    - {delete: /apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.$ns.example.com, only: []}
    - {get: /apis/apiregistration.k8s.io/v1/apiservices/v2.$ns.example.com, until: 404}
