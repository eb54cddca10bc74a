# The corners of CustomResourceDefinitions and custom objects.
- anchors:
    - &crd
      metadata: {name: widgets.$ns.example.com}
      spec: &spec
        group: $ns.example.com
        scope: Namespaced
        names: {plural: widgets, kind: Widget}
        versions: [&version {name: v1, served: true, storage: true, schema: &open {openAPIV3Schema: &any {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
    - &try {post: "/apis/apiextensions.k8s.io/v1/customresourcedefinitions?dryRun=All", body: *crd, only: []}
    - &type {apiVersion: $ns.example.com/v1, kind: Widget}
    - &widget {<<: *type, metadata: {name: a}}
    - &make {post: "/apis/$ns.example.com/v1/namespaces/$ns/widgets?dryRun=All", body: *widget, only: [spec]}
    - &int {type: integer}
    - &str {type: string}
    - &table {Accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}

- name: a CRD without names or versions
  steps:
    - {<<: *try, body: {metadata: {name: a.b.c}, spec: {}}}
    - {<<: *try, set: {/spec/versions: [{<<: *version, name: V1}]}}
    - {<<: *try, set: {/spec/names: {plural: widgets, kind: 1Widget, categories: [A]}}}
    - {<<: *try, set: {/spec/preserveUnknownFields: true}}
    - {<<: *try, set: {/spec/preserveUnknownFields: false, /status: {storedVersions: [v0]}}, only: [spec, status]}

- name: the settings of versions are blamed on the spec if all share them
  steps:
    - {<<: *try, set: {/spec/versions: [{<<: *version, subresources: {scale: {specReplicasPath: spec, statusReplicasPath: .spec.a, labelSelectorPath: .a}}}]}}
    - {<<: *try, set: {/spec/versions: [{<<: *version, additionalPrinterColumns: [{name: "", type: text, format: odd, jsonPath: spec}, {name: a, type: "", jsonPath: ""}]}]}}
    - {<<: *try, set: {/spec/versions: [*version, {name: v2, served: true, storage: false, subresources: {scale: {}}, schema: {openAPIV3Schema: {type: string}}}]}}
    - {<<: *try, set: {/spec/versions: [{<<: *version, deprecationWarning: old}, {name: v2, served: true, storage: false, deprecated: true, deprecationWarning: "", schema: *open}]}}
    - {<<: *try, set: {/spec/versions: [{<<: *version, selectableFields: [{jsonPath: .spec.a}, {jsonPath: .spec.a}, {jsonPath: .spec}, {jsonPath: .none}, {jsonPath: "['spec']"}, {jsonPath: spec}, {jsonPath: ""}],
          schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {a: *str}}}}}}]}}

- name: conversion settings are checked
  steps:
    - {<<: *try, set: {/spec/conversion: {strategy: Other}}}
    - {<<: *try, set: {/spec/conversion: {}}}
    - {<<: *try, set: {/spec/conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v9, v9, V], clientConfig: {url: "http://localhost/a?b"}}}}}
    - {<<: *try, set: {/spec/conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {name: a, namespace: b}}}}}, only: [spec.conversion]}
    - {<<: *try, set: {/spec/conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {name: "", namespace: b, path: a}}}}}}

- name: the root of a schema has limits of its own
  steps:
    - {<<: *try, set: {/spec/versions/0/schema/openAPIV3Schema: {type: object, nullable: true, additionalProperties: *str}}}
    - {<<: *try, set: {/spec/versions/0/schema/openAPIV3Schema: {x-kubernetes-preserve-unknown-fields: true}}}
    - {<<: *try, set: {/spec/versions/0/schema/openAPIV3Schema: {}}}
    - {<<: *try, set: {/spec/versions/0/schema/openAPIV3Schema: {type: object, properties: {kind: {type: integer, default: 1}, metadata: {type: object, description: text}}}}}
    - {<<: *try, set: {/spec/versions/0/schema/openAPIV3Schema: {type: object, oneOf: [{required: [a]}, {properties: {b: {minimum: 1}, metadata: {}}}]}}}
    - {<<: *try, set: {/spec/versions/0/schema/openAPIV3Schema: {type: object, $schema: "http://json-schema.org/schema#"}}}
    - {<<: *try, set: {/spec/versions/0/schema/openAPIV3Schema: {type: object, properties: {metadata: {type: object, properties: {name: {type: string, maxLength: 5}}}}}}}

- name: extensions need the right surroundings
  steps:
    - {<<: *try, set: {/spec/versions/0/schema/openAPIV3Schema/properties: {a: {x-kubernetes-embedded-resource: true}, b: {type: object, x-kubernetes-embedded-resource: true, additionalProperties: *str},
          c: {x-kubernetes-int-or-string: true, x-kubernetes-preserve-unknown-fields: true}, d: {type: array, items: {}}, e: {type: object, additionalProperties: {}}}}}
    - {<<: *try, set: {/spec/versions/0/schema/openAPIV3Schema/properties: {a: {type: string, x-kubernetes-list-type: odd, x-kubernetes-map-type: odd}, b: {type: array, items: *str, x-kubernetes-list-map-keys: [a]},
          c: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a, a, b], items: {type: object, nullable: true, properties: {a: {type: object, nullable: true}}}}}}}
    - {<<: *try, set: {/spec/versions/0/schema/openAPIV3Schema/properties: {a: {type: object, x-kubernetes-preserve-unknown-fields: false}, b: {type: "null"}, c: {type: array, items: [*str]}, d: {type: object, id: a, patternProperties: {a: *str}}}}}
    - {<<: *try, set: {/spec/versions/0/schema/openAPIV3Schema/properties: {a: {type: string, allOf: [{default: a, nullable: true, description: a, x-kubernetes-validations: [{rule: "true"}]}]}}}}
    - {<<: *try, set: {/spec/versions/0/schema/openAPIV3Schema/properties: {a: {x-kubernetes-int-or-string: true, allOf: [{anyOf: [*int, *str]}, {pattern: a}]}, b: {type: string, x-kubernetes-int-or-string: true},
          c: {type: object, properties: {a: *str}, additionalProperties: true}, d: {type: object, additionalProperties: false}, e: {type: string, format: colour}, f: {type: integer, format: int32}, g: {type: string, format: k8s-short-name}}}}
    - {<<: *try, set: {/spec/versions/0/schema/openAPIV3Schema/properties: {a: {x-kubernetes-preserve-unknown-fields: true, x-kubernetes-validations: [{rule: "true"}]}}}}

- name: a default must pass required fields and rules
  steps:
    - {<<: *try, set: {/spec/versions/0/schema/openAPIV3Schema/properties: {a: {type: object, required: [b], properties: {b: {type: string, default: x}}, default: {}}, c: {type: array, items: {type: string, enum: [a]}, default: [b]}}}}
    - {<<: *try, set: {/spec/versions/0/schema/openAPIV3Schema/properties: {a: {type: integer, default: 1, x-kubernetes-validations: [{rule: self > 1}]}}}}
    - {<<: *try, set: {/spec/versions/0/schema/openAPIV3Schema/properties: {a: {type: object, default: {}, properties: {b: {type: integer, default: 2}}, x-kubernetes-validations: [{rule: self.b > 1}]}}}}
    - {<<: *try, set: {/spec/versions/0/schema/openAPIV3Schema/properties: {a: {type: object, additionalProperties: {type: integer, default: text}}}}}

- name: patterns have the syntax of Go
  steps:
    - {<<: *try, set: {/spec/versions/0/schema/openAPIV3Schema/properties: {a: {<<: *str, pattern: "(?=a)"}, b: {<<: *str, pattern: 'a\1'}, c: {<<: *str, pattern: "a**"}, d: {<<: *str, pattern: "[b-a]"}, e: {<<: *str, pattern: "a{1001}"},
          f: {<<: *str, pattern: "[a"}, g: {<<: *str, pattern: "a)"}, h: {<<: *str, pattern: "*a"}, i: {<<: *str, pattern: '\Z'}, j: {<<: *str, pattern: "(?<!a)b"}, k: {<<: *str, pattern: '\p{Nope}'}, l: {<<: *str, pattern: '\u0041'}}}}
    - crd: {<<: *crd, spec: {<<: *spec, versions: [{<<: *version, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {
          a: {<<: *str, pattern: '^\w+\d$'}, b: {<<: *str, pattern: '^[\w-.]+$'}, c: {<<: *str, pattern: "^{a}{,2}$"}, d: {<<: *str, pattern: '^[[a&&b]\Q.*\E\_\<$'}, e: {<<: *str, pattern: '(?i)^[]a-]\x41\101\pL[[:digit:]][^\s]$'}}}}}}}]}}
    - {<<: *make, set: {/spec: {a: a1, b: a-., c: "{a}{,2}", d: "&.*_<", e: "]aaä1x"}}}
    - {<<: *make, set: {/spec: {a: "ä1", b: "a,", c: a, d: "&aa_<", e: "]aaä1 "}}}

- name: every format is checked, and numbers have their quirks
  steps:
    - crd: {<<: *crd, spec: {<<: *spec, versions: [{<<: *version, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {
          email: {type: array, items: {<<: *str, format: email}}, host: {type: array, items: {<<: *str, format: hostname}}, mac: {type: array, items: {<<: *str, format: mac}},
          v4: {type: array, items: {<<: *str, format: ipv4}}, v6: {type: array, items: {<<: *str, format: ipv6}}, uuid4: {type: array, items: {<<: *str, format: uuid4}},
          isbn: {type: array, items: {<<: *str, format: isbn}}, card: {type: array, items: {<<: *str, format: creditcard}}, ssn: {type: array, items: {<<: *str, format: ssn}},
          hex: {type: array, items: {<<: *str, format: hexcolor}}, rgb: {type: array, items: {<<: *str, format: rgbcolor}}, bson: {type: array, items: {<<: *str, format: bsonobjectid}},
          time: {type: array, items: {<<: *str, format: date-time}}, span: {type: array, items: {<<: *str, format: duration}}, byte: {type: array, items: {<<: *str, format: byte}},
          uri: {type: array, items: {<<: *str, format: uri}}, short: {<<: *str, format: k8s-short-name}, small: {type: integer, format: int32},
          half: {type: array, items: {type: number, multipleOf: 0.5}}, tenth: {type: array, items: {type: number, multipleOf: 0.1}}, low: {type: array, items: {type: number, minimum: 0.5, maximum: 2000000.5}},
          choice: {type: array, items: {type: integer, nullable: true, enum: [1, 2]}}, closed: {type: object, additionalProperties: false}, free: {type: object, additionalProperties: true},
          map: {type: object, additionalProperties: {type: integer, maximum: 1}}, either: {x-kubernetes-int-or-string: true, anyOf: [*int, *str]},
          loose: {type: array, x-kubernetes-preserve-unknown-fields: true, items: {type: object}}}}}}}}]}}
    - {<<: *make, set: {/spec: {email: [a@b, "A <a@b.c>", a, a@, "a b@c", a..b@c], host: [a, a-b, ab-c, a.b, a.bc, a-.bc, 1.2.3.4, a.bc., ""], mac: ["01:23:45:67:89:ab", 0123.4567.89ab, "01:23", 0123456789ab],
          v4: [01.2.3.4, "::ffff:1.2.3.4", "::1"], v6: ["::1", 1.2.3.4, "fe80::1%a", "::ffff:1.2.3.4"], uuid4: [123e4567e89b42d3a456426614174000, 123e4567-e89b-12d3-a456-426614174000],
          isbn: ["0321751043", 978-0321751041, "0321751044"], card: [4111 1111 1111 1111, "4111111111111112"], ssn: [123-45-6789, "123456789"], hex: ["#fff", ffff], rgb: ["rgb(1, 2, 255)", "rgb(1,2,256)"], bson: [507f1f77bcf86cd799439011, a]}}}
    - {<<: *make, set: {/spec: {time: ["2020-01-02t03:04:05.5z", "2020-01-02T03:04:60Z", "2020-01-02T03:04:05", "9999-12-31T23:59:59Z", 5, 1.5, true, {}, []], span: [3 days, 1.5h, "0", "5", 1y, P1D, ""], byte: ["", aGk, "a-_="],
          uri: [/a, "a:b", a/b, "http://a b", "http://a/%zz", ""], short: A_, small: 4294967296}}}
    - {<<: *make, set: {/spec: {half: [1.5, 1.25, 2], tenth: [0.3, 0.35], low: [0, 0.25, 2000001, 3000000.5], choice: [1, 3, null], closed: {a: 1}, map: {a.b: 2}, either: true}}}
    - {<<: *make, set: {/spec: {free: {a: {b: 1}, c: [{d: 1}], e: 1}, map: {a: null}, loose: [{a: 1}]}}}

- name: the fields of a custom object that Go decodes are checked as it does
  steps:
    - crd: {<<: *crd, spec: {<<: *spec, versions: [{<<: *version, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, required: [spec], properties: {metadata: {type: object, properties: {name: {type: string, maxLength: 5}}}, spec: {type: object, properties: {
          inner: {type: object, x-kubernetes-embedded-resource: true, properties: {a: *int}}}}}}}}]}}
    - {<<: *make, set: {/metadata/name: toolong}}
    - {<<: *make, set: {/spec: {}, /metadata/labels: {a: 1}}}
    - {<<: *make, set: {/spec: {}, /metadata/finalizers: [plain, a.b, a.b/c]}}
    - {<<: *make, set: {/spec/inner: {apiVersion: a/b/c, kind: A_, metadata: {name: a/b, namespace: B}, b: 1}}}
    - {<<: *make, set: {/spec/inner: {apiVersion: v1, kind: A, metadata: {creationTimestamp: null, labels: {}}}}}
    - {<<: *make, set: {/spec: {}}, post: /apis/$ns.example.com/v1/namespaces/$ns/widgets}
    - {patch: /apis/$ns.example.com/v1/namespaces/$ns/widgets/a, body: {kind: Other}}
    - {delete: /apis/$ns.example.com/v1/namespaces/$ns/widgets/a/status}
    - {get: /apis/$ns.example.com/v1/namespaces/$ns/widgets/a/other}
    - {get: /apis/$ns.example.com/v1/widgets/a}
    - {post: /apis/$ns.example.com/v1/widgets, body: *widget, set: {/spec: {}}}
    - {delete: /apis/$ns.example.com/v1/namespaces/$ns/widgets, only: [kind, items.*.kind]}

- name: a scale whose replicas are absent can be written but not read
  steps:
    - crd: {<<: *crd, spec: {<<: *spec, versions: [{<<: *version, subresources: {scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size, labelSelectorPath: .status.selector}}}]}}
    - {<<: *make, set: {/spec: {size: two}, /status: {size: 3000000000, selector: {}}}}
    - {post: /apis/$ns.example.com/v1/namespaces/$ns/widgets, body: *widget, only: []}
    - {get: /apis/$ns.example.com/v1/namespaces/$ns/widgets/a/scale}
    - {patch: /apis/$ns.example.com/v1/namespaces/$ns/widgets/a/scale, body: {metadata: {labels: {a: b}}}}
    - {patch: /apis/$ns.example.com/v1/namespaces/$ns/widgets/a/scale, body: {spec: {replicas: 2}}}
    - {put: /apis/$ns.example.com/v1/namespaces/$ns/widgets/a/scale, body: {apiVersion: autoscaling/v1, kind: Scale, metadata: {name: a}, spec: {}}}
    - {patch: /apis/$ns.example.com/v1/namespaces/$ns/widgets/a/scale, type: strategic, body: {spec: {replicas: 5}}}
    - {get: /apis/$ns.example.com/v1/namespaces/$ns/widgets/a}

- name: printer columns take the first result of any JSONPath
  steps:
    - crd: {<<: *crd, spec: {<<: *spec, versions: [{<<: *version, additionalPrinterColumns: [
          {name: a, type: string, jsonPath: ".spec.list[*].n"}, {name: b, type: string, jsonPath: ".spec.list[-1:].n"}, {name: c, type: string, jsonPath: ".spec.list[?(@.n > 1)].t"},
          {name: d, type: string, jsonPath: '.metadata.labels.a\.b/c'}, {name: e, type: string, jsonPath: ".metadata.labels['a\\.b/c']"}, {name: f, type: string, jsonPath: "..t"},
          {name: g, type: string, jsonPath: .spec.none}, {name: h, type: string, jsonPath: .spec.ratio}, {name: i, type: integer, jsonPath: .spec.ratio}, {name: j, type: date, jsonPath: ".spec.list[0].t"},
          {name: k, type: string, jsonPath: ".spec.list[?(@.t != 'x')]"}, {name: l, type: string, jsonPath: ".spec.list[5]"}, {name: m, type: string, jsonPath: ".spec.list[?(@.ok==true)].ok"},
          {name: n, type: string, jsonPath: ".spec.list.[0].t"}, {name: o, type: string, jsonPath: ".spec.list[?(@.t == \"y\")].n"}, {name: p, type: string, jsonPath: ".spec["}, {name: q, type: string, jsonPath: .kind}]}]}}
    - {post: /apis/$ns.example.com/v1/namespaces/$ns/widgets, body: {<<: *type, metadata: {name: a, labels: {a.b/c: d}}, spec: {none: null, ratio: 1.5, list: [{"n": 1, t: x}, {"n": 2, t: "y", ok: true}]}}, only: []}
    - {get: /apis/$ns.example.com/v1/namespaces/$ns/widgets/a, headers: *table, only: [rows.*.cells]}

- name: a CRD gets its names when their holder goes
  steps:
    - crd: *crd
    - {post: /apis/apiextensions.k8s.io/v1/customresourcedefinitions, body: *crd, set: {/metadata/name: others.$ns.example.com, /spec/names: {plural: others, kind: Other, shortNames: [widget, widgets]}}, only: []}
    - settle: 1
    - {get: /apis/apiextensions.k8s.io/v1/customresourcedefinitions/others.$ns.example.com, only: [status]}
    - {delete: /apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.$ns.example.com, only: []}
    - {get: /apis/$ns.example.com/v1/namespaces/$ns/others, until: 200, only: [kind]}
    - {get: /apis/apiextensions.k8s.io/v1/customresourcedefinitions/others.$ns.example.com, only: [status]}

- name: a field manager keeps its fields across a conversion webhook
  steps:
    - {hook: h, rename: {v2: {size: count}, v1: {count: size}}}
    - crd: {<<: *crd, spec: {<<: *spec, conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: "${h}"}}, versions: [*version, {name: v2, served: true, storage: false, schema: *open}]}}
    - {patch: "/apis/$ns.example.com/v1/namespaces/$ns/widgets/a?fieldManager=one", type: apply, body: {<<: *widget, spec: {size: 1}}, only: [spec]}
    - {patch: "/apis/$ns.example.com/v2/namespaces/$ns/widgets/a?fieldManager=two", type: apply, body: {<<: *widget, apiVersion: $ns.example.com/v2, spec: {count: 2}}}
    - {patch: "/apis/$ns.example.com/v2/namespaces/$ns/widgets/a?fieldManager=two", body: {spec: {count: 3}}}

- name: a conversion webhook that fails spares the stored version
  steps:
    - {hook: h, code: 500}
    - crd: {<<: *crd, spec: {<<: *spec, conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: "${h}"}}, versions: [*version, {name: v2, served: true, storage: false, schema: *open}]}}
    - {post: /apis/$ns.example.com/v1/namespaces/$ns/widgets, body: *widget, only: []}
    - {get: /apis/$ns.example.com/v2/namespaces/$ns/widgets/a}
    - {get: /apis/$ns.example.com/v1/namespaces/$ns/widgets/a, only: [kind]}

- name: a read gets the defaults of the stored version alone, and a version can be taken away
  steps:
    - crd: {<<: *crd, spec: {<<: *spec, versions: [&one {<<: *version, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {a: {type: integer, default: 1}, b: *int, c: *int}}}}}},
          {name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {a: *int, b: {type: integer, default: 2}, c: *int}}}}}}]}}
    - {post: /apis/$ns.example.com/v1/namespaces/$ns/widgets, body: *widget, set: {/spec: {}}, only: [spec]}
    - {get: /apis/$ns.example.com/v2/namespaces/$ns/widgets/a, only: [spec]}
    - {patch: "/apis/$ns.example.com/v2/namespaces/$ns/widgets/a?fieldManager=two", body: {spec: {a: null, c: 1}}}
    - {patch: /apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.$ns.example.com, body: {spec: {versions: [*one]}}, only: []}
    - {get: /apis/$ns.example.com/v2/namespaces/$ns/widgets/a, until: 404}
    - {patch: "/apis/$ns.example.com/v1/namespaces/$ns/widgets/a?fieldManager=one", body: {spec: {a: 5}}, only: [spec]}

- name: a rule that costs too much at run time stops the others
  steps:
    - crd: {<<: *crd, spec: {<<: *spec, versions: [{<<: *version, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: array, maxItems: 32, items: *int, x-kubernetes-validations: [
          {rule: "self.all(a, self.all(b, self.all(c, self.all(d, a + d >= 0))))"}, {rule: "false"}]}}}}}]}}
    - {<<: *make, set: {/spec: [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1]}}
    - {<<: *make, set: {/spec: [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1]}}
