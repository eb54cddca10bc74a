# The CEL language and its libraries. Every rule sits on one node, so the messages tell which of them failed.
- anchors:
    - &int {type: integer}
    - &str {type: string, maxLength: 5}
    - &list {type: array, maxItems: 3, items: *str}
    - &item
      type: object
      properties:
        s: *str
        absent: *str
        nothing: {<<: *str, nullable: true}
        e: {type: string, enum: [Fast, Slower]}
        i: *int
        "n": {type: number}
        t: {type: string, format: date-time}
        d: {type: string, format: duration}
        b: {type: string, format: byte, maxLength: 8}
        either: {x-kubernetes-int-or-string: true, maxLength: 5}
        l: *list
        ns: {<<: *list, items: {type: number}}
        set: {<<: *list, x-kubernetes-list-type: set}
        keyed: {<<: *list, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [id], items: {type: object, required: [id], properties: {id: *str}}}
        m: {type: object, maxProperties: 2, additionalProperties: *str}
        o: {type: object, properties: {a: *int, b: *int}}
        free: {x-kubernetes-preserve-unknown-fields: true}
        open: {type: object, properties: {known: *int}, x-kubernetes-preserve-unknown-fields: true}
        emb: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
        namespace: *int
        if: *int
        a-b: *int
    - &meta {name: widgets.$ns.example.com}
    - &spec {group: $ns.example.com, scope: Namespaced, names: {plural: widgets, kind: Widget}}
    - &version {name: v1, served: true, storage: true}
    - &evaluated
      <<: *item
      x-kubernetes-validations:
        - rule: "self.s.size() == 5 && size(self.l) == 3"
        - rule: "self.l.all(x, x.startsWith('a'))"
        - rule: "self.l.exists(x, x.matches('^[a-z]+$'))"
        - rule: "self.l.exists_one(x, x == 'ab')"
        - rule: "self.l.existsOne(i, x, x == 'ab')"
        - rule: "self.l.map(x, x + 'z').all(y, y.contains('z'))"
        - rule: "self.l.map(x, x != 'ab', x).size() == 2"
        - rule: "self.l.filter(x, x.size() > 1).exists(y, y == self.s)"
        - rule: "self.m.all(k, k.matches('^a') && self.m[k].contains('v'))"
        - rule: "self.m.all(k, v, k != v)"
        - rule: "self.l.all(i, v, i < 5 && v.endsWith('b'))"
        - rule: "self.l.transformList(i, v, v + 'x').size() == 3"
        - rule: "self.l.transformList(i, v, i > 0, i) == [1, 2]"
        - rule: "self.m.transformMap(k, v, v + 'x').size() == 2"
        - rule: "self.m.transformMapEntry(k, v, {v: k}).size() == 2"
        - rule: "self.l.transformMapEntry(i, v, {'k': v}).size() == 1"
        - rule: "self.l.transformMap(i, v, v)[0] == 'ab'"
        - rule: "self.l.first().value() == 'ab' && self.l.last().hasValue()"
        - rule: "optional.unwrap([optional.of(1), optional.none()]) == [1]"
        - rule: "[optional.of(1)].unwrapOpt() == [1]"
        - rule: "[?self.?absent, ?self.?s] == ['hello']"
        - rule: "{?'a': self.?absent, 'b': 'c'}.size() == 1"
        - rule: "self.?o.a.orValue(0) == 1"
        - rule: "self.?o.?b.optFlatMap(x, optional.of(x)).hasValue()"
        - rule: "self.?s.optMap(x, x.size()).value() == 5"
        - rule: "optional.ofNonZeroValue('').hasValue()"
        - rule: "self.?absent.value() == ''"
        - rule: "self.s.charAt(1) == 'e' && self.s.charAt(5) == ''"
        - rule: "self.s.charAt(6) == ''"
        - rule: "self.s.indexOf('l', 3) == 3 && self.s.lastIndexOf('l', 2) == 2"
        - rule: "self.s.indexOf('l', 30) == -1"
        - rule: "self.s.indexOf('', 5) == 5"
        - rule: "self.s.lastIndexOf('l', 30) == -1"
        - rule: "self.s.lastIndexOf('') == 5"
        - rule: "self.s.indexOf('l', -1) == -1"
        - rule: "self.s.substring(4, 2) == ''"
        - rule: "self.s.substring(9) == ''"
        - rule: "self.s.split('') == ['h', 'e', 'l', 'l', 'o'] && self.s.split('l', 2) == ['he', 'lo']"
        - rule: "self.s.split('l').all(x, x.contains('o'))"
        - rule: "self.s.replace('l', 'xyz', 1) == 'hexyzlo'"
        - rule: "self.s.replace('', '-') == '-h-e-l-l-o-'"
        - rule: "self.l.join(', ').contains('ab, ')"
        - rule: "self.s.upperAscii().lowerAscii().trim() == self.s"
        - rule: "strings.quote('a\"\\n') == '\"a\\\\\"\\\\n\"'"
        - rule: "int('%s %d %f %.2f %e %b %x %X %o %%'.format(['a', 1, 1234.5, 0.125, 1052.03, 5, 'hi', 255, 8])) == 0"
        - rule: "self.m['%s %s %s %s %s'.format([[1, 'a', 2.5, null], {'b': 1, 'a': true}, 1.5, duration('90s'), self.t])] == ''"
        - rule: "self.m[string(self.i)] == ''"
        - rule: "self.l[7] == ''"
        - rule: "self.l[-1] == ''"
        - rule: "self.n > 1 && self.i < 3.5 && 1u < 2"
        - rule: "self.i % 0 == 0"
        - rule: "1u - 2u == 0u"
        - rule: "-(-9223372036854775807 - 1) > 0"
        - rule: "self.either + 1 == 2"
        - rule: "self.either.startsWith('5')"
        - rule: "self.either < 100"
        - rule: "size(self.either) == 3"
        - rule: "self.either == '50%' || self.either == 50"
        - rule: "type(self.either) == string && type(self.o) != map && type(self.l) == list"
        - rule: "type(self.m) == map && type(null) == null_type && type(self.t) == google.protobuf.Timestamp"
        - rule: "self.either.foo == 1"
        - rule: "has(self.either.foo)"
        - rule: "!self.either"
        - rule: "self.either ? true : false"
        - rule: "self.either in [1, 2]"
        - rule: "int(self.either) == 1"
        - rule: "dyn(self.i).matches('a')"
        - rule: "dyn(self.i).lowerAscii() == 'a'"
        - rule: "dyn(self.s).getHours() == 1"
        - rule: "self.o == null"
        - rule: "self.o != null && self.t != null"
        - rule: "has(self.nothing)"
        - rule: "self.nothing == 'a'"
        - rule: "self.o == self.o"
        - rule: "has(self.open.known)"
        - rule: "[[], [1]].size() == 2"
        - rule: "{'a': 1, 'a': 2}.size() == 1"
        - rule: "(self.i > 0 ? self.s : self.l[0]).contains('ll')"
        - rule: "self.s.matches(self.s + '(')"
        - rule: "matches(self.s, 'h')"
        - rule: "self.s.findAll('l', 1) == ['l'] && self.s.findAll('x*').size() == 6"
        - rule: "duration(self.s) > self.d"
        - rule: "timestamp(self.s) > self.t"
        - rule: "self.t.getHours('Nowhere') == 1"
        - rule: "self.d.getMinutes() == 90 && self.d.getMilliseconds() == 5400000 && self.d.getHours() == 1"
        - rule: "self.t + self.d > self.t && self.t - self.t == duration('0s') && int(self.t) == 1577934245"
        - rule: "timestamp('9999-12-31T23:59:59Z') > self.t"
        - rule: "timestamp('0001-01-01T00:00:00Z') - self.d < self.t"
        - rule: "self.set == ['b', 'a'] && self.set + ['a', 'c'] == ['a', 'b', 'c']"
        - rule: "['b', 'a'] == self.set"
        - rule: "self.keyed + self.keyed == self.keyed"
        - rule: "self.l + self.l == self.l"
        - rule: "self.s in self.l || 'a' in self.m || self.s in ['a', 'b']"
        - rule: "sets.equivalent(self.l, self.set) || sets.intersects(self.l, self.set)"
        - rule: "self.l.isSorted() && self.l.min() == 'ab' && self.l.indexOf('ac') == 1"
        - rule: "[1.5, 2.5].sum() == 4.0 && [duration('1s')].sum() == duration('1s')"
        - rule: "self.ns.sum() + 1.0 == 1.0"
        - rule: "self.keyed.all(a, self.keyed.exists_one(b, a.id == b.id))"
        - rule: "self.keyed.map(a, a.id).all(b, b.contains('x'))"
        - rule: "['a', 'bcd'].all(x, x.contains(self.s))"
        - rule: "self.keyed[0].id.contains('x')"
        - rule: "self.?keyed[?0].id.orValue('').size() == 1"
        - rule: "url('https://u:p@[::1]:80/a b/%2F?x=1&x=2&y#f').getQuery() == {'x': ['1', '2'], 'y': ['']}"
        - rule: "isURL('a:b') && !isURL('') && isURL('//x') && !isURL('http://a b') && !isURL('http://a:x')"
        - rule: "url('https://a:b:c/').getPort() == ''"
        - rule: "url('/a') == url('/a')"
        - rule: "ip('1.2.3') == ip('1.2.3.4')"
        - rule: "ip('1.2.3.256').family() == 4"
        - rule: "ip('01.2.3.4').family() == 4"
        - rule: "ip('::ffff:1.2.3.4').family() == 6"
        - rule: "ip('fe80::1%eth0').family() == 6"
        - rule: "ip(self.s).family() == 6"
        - rule: "ip.isCanonical('2001:DB8::1') || ip('10.0.0.1').isGlobalUnicast() && string(ip('::1')) == '::1'"
        - rule: "cidr('10.0.0.0').prefixLength() == 1"
        - rule: "cidr('10.0.0.0/33').prefixLength() == 1"
        - rule: "cidr('10.0.0.0/8').containsCIDR('10.1.0.0/16') && cidr('10.0.0.0/8').containsIP(ip('10.0.0.1')) && cidr('::/0').ip().isUnspecified()"
        - rule: "cidr('10.0.0.0/8').containsIP('::1')"
        - rule: "sign(quantity('-1')) == -1"
        - rule: "quantity('1000m').isInteger()"
        - rule: "quantity('1.0').isInteger()"
        - rule: "quantity('1.5Gi').isInteger()"
        - rule: "quantity('1.5k').asInteger() == 1500"
        - rule: "quantity('500m').add(quantity('500m')).isInteger()"
        - rule: "quantity('1.5').asInteger() == 1"
        - rule: "quantity('1Ki').sub(24) == quantity('1k') && quantity('50m').asApproximateFloat() == 0.05"
        - rule: "quantity(self.s).isInteger()"
        - rule: "semver('1.0.0-a.1').isLessThan(semver('1.0.0-a.b')) && semver('1.0.0+x') == semver('1.0.0') && semver('v01.2', true).minor() == 2"
        - rule: "semver('1.0').major() == 1"
        - rule: "semver('1.01.0').major() == 1"
        - rule: "isSemver('1.0.0-01') || isSemver('1-a', true)"
        - rule: "self.m[format.dns1123Label().validate('A').value()[0]] == ''"
        - rule: "!format.dns1123LabelPrefix().validate('a-').hasValue() && !format.named('x').hasValue() && format.uuid().validate(self.s).hasValue()"
        - rule: "format.byte().validate('').hasValue()"
        - rule: "bytes(self.s) + b'\\x00' > b'a' && string(self.b) == 'hi'"
        - rule: "self.a__dash__b == 1"
        - rule: ".self.i == 3"
        - rule: "self.l.all(self, self.size() == 2)"
        - rule: "self.i == 3 // comment"
        - rule: "r'\\d'.size() == 2 && '''a'b'''.size() == 3 && '\\u00e4\\101'.size() == 2 && 0x10 == 16"
        - rule: "self.l.all(x, self.l.all(y, x + y != self.s))"
        - rule: "self.l.exists(x, 1 / (x == 'ab' ? 0 : 1) == 1)"
        - rule: "self.l.all(x, 1 / (x == 'ab' ? 0 : 1) == 1)"
        - rule: "self.e == 'Fast' && self.e.contains(self.e)"
        - rule: "self.emb.kind == 'A' && self.emb.metadata.name == 'a'"
        - rule: "self.b == b'hi' && self.t == self.t && self.d < self.d + self.d"
    - &refused
      <<: *item
      x-kubernetes-validations:
        - rule: "self.l.existsOne(x, x == 'ab')"
        - rule: "self.l.sort() == self.l"
        - rule: "self.l.distinct() == self.l"
        - rule: "self.l.slice(0, 1).size() == 1"
        - rule: "lists.range(3).size() == 3"
        - rule: "self.l.reverse().size() == 3"
        - rule: "self.s.reverse() == 'olleh'"
        - rule: "cel.bind(x, 1, x == 1)"
        - rule: "math.greatest(1, 2) == 2"
        - rule: "base64.encode(b'a') == 'YQ=='"
        - rule: "'%d %d'.format([1]) == ''"
        - rule: "'%d'.format([1, 2]) == '1'"
        - rule: "'%z'.format([1]) == ''"
        - rule: "self.n == 1"
        - rule: "self.i + 1.0 > 1.0"
        - rule: "self.either"
        - rule: "self.s == null"
        - rule: "self.l == null"
        - rule: "self.nothing == null"
        - rule: "self.s.foo == 1"
        - rule: "self.free.x == 1"
        - rule: "has(self.open.known) && !has(self.open.unknown)"
        - rule: "[1, 'a'].size() == 2"
        - rule: "[1, 2.0].size() == 2"
        - rule: "[dyn(1), 'a'].size() == 2"
        - rule: "{'a': 1, 'b': 'c'}.size() == 2"
        - rule: "(self.i > 0 ? 1 : 'a') == 1"
        - rule: "self.s.matches('(')"
        - rule: "duration('1d') > self.d"
        - rule: "timestamp('2020') > self.t"
        - rule: "self.l.sum() == ''"
        - rule: "quantity('1').sign() == 1"
        - rule: "quantity('1') < quantity('2')"
        - rule: "foo.bar == 1"
        - rule: "foo(1)"
        - rule: "Foo{a: 1} == 1"
        - rule: "has(self)"
        - rule: "self.l.all(1, true)"
        - rule: "self.l.all(x, x)"
        - rule: "self.s.all(x, true)"
        - rule: "1 +"
        - rule: "'abc"
        - rule: "self.i === 1"
        - rule: "(1 == 1"
        - rule: "self.s.size('a') == 1"
        - rule: "authorizer.path('/').check('get').allowed()"
        - rule: "has(self.emb.metadata.labels)"
    - &priced
      <<: *item
      x-kubernetes-validations:
        - rule: "self.l.all(x, x.startsWith('a'))"
        - rule: "self.l.exists(x, x.matches('^[a-z]+$'))"
        - rule: "self.l.exists_one(x, x == 'ab')"
        - rule: "self.l.map(x, x + 'z').all(y, y.contains('z'))"
        - rule: "self.l.map(x, x != 'ab', x).size() == 2"
        - rule: "self.l.filter(x, x.size() > 1).exists(y, y == self.s)"
        - rule: "self.m.all(k, k.matches('^a') && self.m[k].contains('v'))"
        - rule: "self.m.all(k, v, k != v)"
        - rule: "self.l.all(i, v, i < 5 && v.endsWith('b'))"
        - rule: "self.l.transformList(i, v, v + 'x').size() == 3"
        - rule: "self.l.transformList(i, v, i > 0, i) == [1, 2]"
        - rule: "self.m.transformMap(k, v, v + 'x').size() == 2"
        - rule: "self.m.transformMapEntry(k, v, {v: k}).size() == 2"
        - rule: "self.l.transformMapEntry(i, v, {'k': v}).size() == 1"
        - rule: "self.l.transformMap(i, v, v)[0] == 'ab'"
        - rule: "self.?s.optMap(x, x.size()).value() == 5"
        - rule: "self.s.split('') == ['h', 'e', 'l', 'l', 'o'] && self.s.split('l', 2) == ['he', 'lo']"
        - rule: "self.s.split('l').all(x, x.contains('o'))"
        - rule: "self.l.join(', ').contains('ab, ')"
        - rule: "self.s.findAll('l', 1) == ['l'] && self.s.findAll('x*').size() == 6"
        - rule: "sets.equivalent(self.l, self.set) || sets.intersects(self.l, self.set)"
        - rule: "self.keyed.all(a, self.keyed.exists_one(b, a.id == b.id))"
        - rule: "self.keyed.map(a, a.id).all(b, b.contains('x'))"
        - rule: "['a', 'bcd'].all(x, x.contains(self.s))"
        - rule: "cidr('10.0.0.0/8').containsCIDR('10.1.0.0/16') && cidr('10.0.0.0/8').containsIP(ip('10.0.0.1')) && cidr('::/0').ip().isUnspecified()"
        - rule: "self.m[format.dns1123Label().validate('A').value()[0]] == ''"
        - rule: "!format.dns1123LabelPrefix().validate('a-').hasValue() && !format.named('x').hasValue() && format.uuid().validate(self.s).hasValue()"
        - rule: "format.byte().validate('').hasValue()"
        - rule: "self.l.all(self, self.size() == 2)"
        - rule: "self.l.all(x, self.l.all(y, x + y != self.s))"
        - rule: "self.l.exists(x, 1 / (x == 'ab' ? 0 : 1) == 1)"
        - rule: "self.l.all(x, 1 / (x == 'ab' ? 0 : 1) == 1)"

- name: expressions hold, fail or raise an error
  steps:
    - crd: {metadata: *meta, spec: {<<: *spec, versions: [{<<: *version, schema: {openAPIV3Schema: {type: object, properties: {spec: *evaluated}}}}]}}
    - post: /apis/$ns.example.com/v1/namespaces/$ns/widgets
      body:
        {apiVersion: $ns.example.com/v1, kind: Widget, metadata: {name: a}, spec: {
          s: hello, nothing: null, e: Fast, i: 3, "n": 2, t: "2020-01-02T03:04:05Z", d: 90m, b: aGk=, either: 50%, l: [ab, ac, b], ns: [], set: [a, b],
          keyed: [{id: x}], m: {a: v1, ab: v2}, o: {a: 1}, open: {known: 1, unknown: 2}, emb: {apiVersion: v1, kind: A, metadata: {name: a}}, namespace: 1, if: 1, a-b: 1}}

- name: expressions are refused for their syntax, names or types
  steps:
    - post: /apis/apiextensions.k8s.io/v1/customresourcedefinitions
      body: {metadata: *meta, spec: {<<: *spec, versions: [{<<: *version, schema: {openAPIV3Schema: {type: object, properties: {spec: *refused}}}}]}}

# Over a million items, the factor in each message is a tenth of the rule's estimate.
- name: loops and library calls are estimated to the unit
  steps:
    - post: /apis/apiextensions.k8s.io/v1/customresourcedefinitions
      body: {metadata: *meta, spec: {<<: *spec, versions: [{<<: *version, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: array, maxItems: 1000000, items: *priced}}}}}]}}
