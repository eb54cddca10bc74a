# Odd names, parameters and headers.
- paths:
    - &cm /api/v1/namespaces/$ns/configmaps/a
  setup:
    - &newCm {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a}}, only: []}

- name: a name that cannot be a path segment is a 400
  steps:
    - {get: /api/v1/namespaces/$ns/configmaps/%25}
    - {delete: /api/v1/namespaces/$ns/configmaps/%25}
- name: a timeout must be a duration, and export is gone
  steps:
    - *newCm
    - {get: "/api/v1/namespaces/$ns/configmaps/a?timeout=5s", only: []}
    - {get: "/api/v1/namespaces/$ns/configmaps/a?timeout=x"}
    - {get: "/api/v1/namespaces/$ns/configmaps/a?export=true"}
- name: delete options that cannot be decoded are a 500
  steps:
    - *newCm
    - {delete: *cm, body: {gracePeriodSeconds: x}}
    - {get: *cm, only: []}
- name: a watch of one name cannot select another
  steps:
    - {watch: "/api/v1/watch/namespaces/$ns/configmaps/a?fieldSelector=metadata.name=b", as: w}
- name: the only stream that a client can accept is a watch
  steps:
    - *newCm
    - {get: *cm, headers: {Accept: "application/json;stream=watch"}, only: [kind]}
    - {get: *cm, headers: {Accept: "application/json;stream=other"}}
- name: a failed precondition of a namespace's delete names the resource
  steps:
    - {delete: /api/v1/namespaces/$ns, body: {preconditions: {uid: other}}}
