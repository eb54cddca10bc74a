//! Each of our parsers, fed damaged samples through the API: it may refuse them, but must not panic, and what it
//! refuses must change nothing. `FUZZ_ROUNDS=1000000` makes a long run of it.

use fastrand::Rng;
use kubefake_server::{Media, value::json};

use super::*;

const FRAGMENTS: &[&str] = &[
    "\\",
    "\"",
    "'",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    ",",
    ".",
    "..",
    ":",
    "=",
    "!",
    "*",
    "?",
    "@",
    "-",
    "/",
    "%",
    " ",
    "\n",
    "\0",
    "é",
    "𝄞",
    "&a ",
    "*a",
    "<<: ",
    "e",
    "Ei",
    "0",
    "-1",
    "2147483648",
    "9223372036854775807",
    "-9223372036854775808",
    "1e999",
    "null",
    "f:",
    "k:",
    "v:",
    "i:",
];

fn damage(random: &mut Rng, sample: &[u8]) -> Vec<u8> {
    let mut bytes = sample.to_vec();
    for _ in 0..random.usize(1..4) {
        let start = random.usize(..=bytes.len());
        let end = bytes.len().min(start + random.usize(..6));
        let replacement = match random.u8(..4) {
            0 => Vec::new(),
            1 => vec![random.u8(..)],
            2 => bytes[start..end].repeat(random.usize(2..40)),
            _ => FRAGMENTS[random.usize(..FRAGMENTS.len())].into(),
        };
        bytes.splice(start..end, replacement);
    }
    bytes
}

/// Sends requests made from damaged samples, and checks that some are accepted and some refused.
fn fuzz(samples: &[&[u8]], attempt: impl Fn(&Cluster, Vec<u8>) -> Result<Value>) {
    let rounds = std::env::var("FUZZ_ROUNDS").map_or(300, |rounds| rounds.parse().unwrap());
    let (random, base) = (&mut Rng::with_seed(1), Cluster::default());
    create(&base, "a").unwrap();
    let refused = (0..rounds).filter(|_| {
        let sample = samples[random.usize(..samples.len())];
        attempt(&base.fork(), damage(random, sample)).is_err()
    });
    assert!((1..rounds).contains(&refused.count()));
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

fn write(cluster: &Cluster, request: Request) -> Result<Value> {
    let before = cluster.revision();
    send(cluster, request).inspect_err(|error| assert_eq!(cluster.revision(), before, "{error}"))
}

fn raw(request: Request, media: Media, body: Vec<u8>) -> Request {
    Request { media, body: kubefake_server::Body::Bytes(body.into()), ..request }
}

fn pods() -> Request {
    Request::new(Verb::Create, "v1", "pods").within("default")
}

const POD: &[u8] = include_bytes!("../../../benchmarks/objects/pod.json");

#[test]
fn selectors() {
    let list = |parameter| {
        move |cluster: &Cluster, bytes: Vec<u8>| send(cluster, config_maps(Verb::List).with(parameter, &text(&bytes)))
    };
    fuzz(&[b"app=web,tier notin (a, b),!old,size>3", b"example.com/key in (,x)"], list("labelSelector"));
    fuzz(&[br"metadata.name!=a\,b,metadata.namespace==default"], list("fieldSelector"));
}

#[test]
fn quantities() {
    fuzz(&[b"1.5Gi", b"250m", b"12e6", b"0.000000001", b"9223372036854775807Ki"], |cluster, bytes| {
        let resources = value!({"limits": {"cpu": text(&bytes), "memory": text(&bytes)}, "requests": {"cpu": "1m"}});
        let containers = value!([{"name": "a", "image": "a", "resources": &resources}, {"name": "b", "image": "b", "resources": &resources}]);
        write(cluster, pods().sending(value!({"metadata": {"name": "a"}, "spec": {"containers": containers}})))
    });
}

#[test]
fn json_and_yaml() {
    let pod = json::parse(POD).unwrap().set("metadata.name", "a").clone();
    fuzz(&[&json::to_vec(&pod)], |cluster, bytes| write(cluster, raw(pods(), Media::Json, bytes)));
    fuzz(&[value::yaml::to_string(&pod).as_bytes()], |cluster, bytes| write(cluster, raw(pods(), Media::Yaml, bytes)));
}

#[tokio::test]
async fn protobuf() {
    let cluster = Cluster::default();
    send(&cluster, pods().sending(json::parse(POD).unwrap().set("metadata.name", "a").clone())).unwrap();
    let get = http::Request::get("/api/v1/namespaces/default/pods/a").header("accept", Media::Protobuf.as_str());
    let response = over_http(&cluster, get, Body::empty()).await;
    let sample = axum::body::to_bytes(response.into_body(), usize::MAX).await.unwrap();
    fuzz(&[&sample], |cluster, bytes| write(cluster, raw(pods().with("dryRun", "All"), Media::Protobuf, bytes)));
}

#[test]
fn managed_fields() {
    let fields = br#"{"f:data":{".":{},"f:k":{}},"f:metadata":{"f:finalizers":{"v:\"a/b\"":{}},"f:ownerReferences":{"k:{\"uid\":\"u\"}":{},"i:0":{}}}}"#;
    fuzz(&[fields], |cluster, bytes| {
        let head = r#"{"metadata":{"managedFields":[{"manager":"m","operation":"Apply","apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":"#;
        let patch = [head.as_bytes(), &bytes, b"}]}}"].concat();
        write(cluster, raw(config_maps(Verb::Patch).named("a"), Media::MergePatch, patch))?;
        let apply = Request { media: Media::Apply, ..config_maps(Verb::Patch).named("a").with("fieldManager", "m") };
        write(cluster, apply.sending(value!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"other": "v"}})))
    });
}

#[tokio::test]
async fn json_paths_and_cel() {
    let table = |cluster: &Cluster, path: &str, rule: &str| {
        let spec = value!({"type": "object", "x-kubernetes-preserve-unknown-fields": true, "x-kubernetes-validations": [{"rule": rule}],
            "properties": {"size": {"type": "integer"}, "name": {"type": "string", "maxLength": 9}}});
        let version = value!({"name": "v1", "served": true, "storage": true,
            "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}},
            "additionalPrinterColumns": [{"name": "Cell", "type": "string", "jsonPath": path}]});
        let spec = value!({"group": "example.com", "scope": "Cluster", "names": {"plural": "widgets", "kind": "Widget"}, "versions": [version]});
        let definition = value!({"metadata": {"name": "widgets.example.com"}, "spec": spec});
        write(
            cluster,
            Request::new(Verb::Create, "apiextensions.k8s.io/v1", "customresourcedefinitions").sending(definition),
        )?;
        let spec = value!({"size": 3, "name": "é-b", "items": [{"type": "A", "n": 1}, {"type": "B", "n": 2.5}]});
        let widget =
            value!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": spec});
        let made = write(cluster, Request::new(Verb::Create, "example.com/v1", "widgets").sending(widget))?;
        let get = http::Request::get("/apis/example.com/v1/widgets")
            .header("accept", "application/json;as=Table;v=v1;g=meta.k8s.io");
        assert_eq!(over_http(cluster, get, Body::empty()).now_or_never().unwrap().status(), 200);
        Ok(made)
    };
    fuzz(&[br#".spec.items[?(@.type=="A")].n"#, b".spec..items[-1:2:1]['type','n']"], |cluster, bytes| {
        table(cluster, &text(&bytes), "true")
    });
    let rules: [&[u8]; 2] = [
        b"self.size * 2 - 1 > 0 || [1, 2].all(n, n % 2 == 1)",
        b"self.name.substring(0, 2).split('-').size() > int('0')",
    ];
    fuzz(&rules, |cluster, bytes| table(cluster, ".spec", &text(&bytes)));
}
