apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: pools.bench.example
spec:
  group: bench.example
  scope: Namespaced
  names: {plural: pools, kind: Pool}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              x-kubernetes-validations:
                - rule: self.min <= self.max
                - rule: self.members.all(member, member.weight <= self.max)
                - rule: self.members.exists_one(member, member.name == self.leader)
                - rule: self.min >= oldSelf.min
              properties:
                min: {type: integer, default: 1}
                max: {type: integer}
                leader: {type: string, maxLength: 63}
                members:
                  type: array
                  maxItems: 64
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    x-kubernetes-validations:
                      - rule: self.name.matches('^[a-z]+-[0-9]+$')
                    properties:
                      name: {type: string, maxLength: 63}
                      weight: {type: integer, default: 1}
                      zone: {type: string, enum: [east, west]}
