- pod: &pod {post: /api/v1/namespaces/$ns/pods, only: [], body: {metadata: {name: p}, spec: {containers: [{name: app, image: app}]}}}
- name: a log's options are checked
  steps:
    - *pod
    - {get: "/api/v1/namespaces/$ns/pods/p/log?limitBytes=0&sinceSeconds=0"}
    - {get: "/api/v1/namespaces/$ns/pods/p/log?sinceSeconds=5&sinceTime=2020-01-01T00:00:00Z"}
    - {get: "/api/v1/namespaces/$ns/pods/p/log?sinceTime=yesterday"}
    - {get: "/api/v1/namespaces/$ns/pods/p/log?tailLines=many"}
    - {get: "/api/v1/namespaces/$ns/pods/p/log?stream=Other&follow=true&previous=true"}
    - {get: "/api/v1/namespaces/$ns/pods/absent/log?tailLines=-1"}
- name: a Pod of several containers needs one named
  steps:
    - post: /api/v1/namespaces/$ns/pods
      body: {metadata: {name: p}, spec: {initContainers: [{name: first, image: app}], containers: [{name: a, image: app}, {name: b, image: app}]}}
      only: []
    - {get: /api/v1/namespaces/$ns/pods/p/log}
    - {get: "/api/v1/namespaces/$ns/pods/p/log?container=first"}
    - {get: "/api/v1/namespaces/$ns/pods/p/exec?command=ls&stdout=true"}
    - {get: "/api/v1/namespaces/$ns/pods/p/attach?container=other&stdout=true"}
- name: nothing connects to a Pod without a node
  steps:
    - {get: "/api/v1/namespaces/$ns/pods/p/exec?command=ls&stdout=true"}
    - *pod
    - {post: "/api/v1/namespaces/$ns/pods/p/exec?command=ls&stdout=true"}
    - {get: "/api/v1/namespaces/$ns/pods/p/attach?stdout=true"}
    - {get: "/api/v1/namespaces/$ns/pods/p/portforward?ports=80"}
    - {get: "/api/v1/namespaces/$ns/pods/p/portforward?ports=http"}
- name: nothing connects to a Pod whose node does not exist
  steps:
    - {post: /api/v1/namespaces/$ns/pods, only: [], body: {metadata: {name: p}, spec: {nodeName: absent, containers: [{name: app, image: app}]}}}
    - {get: /api/v1/namespaces/$ns/pods/p/log}
    - {get: "/api/v1/namespaces/$ns/pods/p/exec?command=ls&stdout=true"}
