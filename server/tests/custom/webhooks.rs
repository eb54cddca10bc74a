//! A conversion webhook that names a Service reaches only what the Service was routed to.

use kubefake_server::{Cluster, Request, Result, Value, Verb, WebhookBackend, value};

use crate::{create, definition, install};

/// A cluster with one object, stored in `v1`, whose `v2` needs the webhook.
fn cluster_trusting(bundle: &str) -> Cluster {
    let mut crd = definition(value!({"type": "string"}));
    let mut second = crd.at("spec.versions").items()[0].clone();
    second.set("name", "v2").set("storage", false);
    let config = value!({"service": {"namespace": "system", "name": "hook", "path": "/convert"}, "caBundle": bundle});
    let webhook = value!({"conversionReviewVersions": ["v1"], "clientConfig": config});
    crd.push("spec.versions", second).set("spec.conversion", value!({"strategy": "Webhook", "webhook": webhook}));
    let cluster = install(crd).unwrap();
    create(&cluster, "stored".into()).unwrap();
    cluster
}

fn get_converted() -> Request {
    Request::new(Verb::Get, "example.com/v2", "widgets").within("default").named("a")
}

async fn converted(cluster: &Cluster) -> Result<Value> {
    cluster.handle(get_converted()).await.result.map(|reply| reply.to_value())
}

/// Converts by writing the path that was called into `spec`.
fn answer(path: &str, mut review: Value) -> Value {
    let mut request = review.remove("request");
    for object in request.items_mut("objects") {
        object.set("apiVersion", "example.com/v2").set("spec", path).set("metadata.generation", 9);
    }
    let objects = request.get("objects");
    review.set(
        "response",
        value!({"uid": request.get("uid"), "result": {"status": "Success"}, "convertedObjects": objects}),
    );
    review
}

#[tokio::test]
async fn a_function_answers_for_a_service_but_cannot_change_metadata() {
    let cluster = cluster_trusting("");
    assert!(converted(&cluster).await.unwrap_err().message.ends_with(r#"service "hook" not found"#));

    cluster.route_webhooks(
        "system",
        "hook",
        WebhookBackend::function(|path, review| async move { answer(&path, review) }),
    );
    assert!(cluster.handle_now(get_converted()).err().unwrap().message.contains("use a client"));
    let widget = converted(&cluster.fork()).await.unwrap();
    assert_eq!((widget.get("spec").str(), widget.at("metadata.generation").int()), ("/convert", 1));
}

#[cfg(feature = "tls")]
#[tokio::test]
async fn a_server_is_trusted_by_its_own_certificate_if_its_name_and_dates_hold() {
    use base64::{Engine, prelude::BASE64_STANDARD};
    use kubefake_server::{
        serve::{Listener, Tls},
        value::json,
    };
    use rcgen::{CertificateParams, Issuer, KeyPair};

    let issuer = Issuer::new(CertificateParams::default(), KeyPair::generate().unwrap());
    let issue = |name: &str, last_year: i32| {
        let (mut params, key) = (CertificateParams::new([name.into()]).unwrap(), KeyPair::generate().unwrap());
        params.not_after = rcgen::date_time_ymd(last_year, 1, 1);
        (params.signed_by(&key, &issuer).unwrap().pem(), key.serialize_pem())
    };
    let cases = [
        ("hook.system.svc", 3000, true, None),
        ("hook.system.svc", 3000, false, Some("unknown authority")),
        ("hook.system.svc", 2000, true, Some("expired")),
        ("other.system.svc", 3000, true, Some("not valid for name")),
    ];
    for (name, last_year, is_in_bundle, fault) in cases {
        let (certificate, key) = issue(name, last_year);
        let convert = async |body: bytes::Bytes| answer("served", json::parse(&body).unwrap()).to_string();
        let router = axum::Router::new().route("/convert", axum::routing::post(convert));
        let tls = Tls::from_pem(certificate.as_bytes(), key.as_bytes(), None).unwrap();
        let server = Listener::start(std::net::TcpListener::bind("127.0.0.1:0").unwrap(), Some(tls), router).unwrap();

        let bundle = if is_in_bundle { certificate } else { issue(name, last_year).0 };
        let cluster = cluster_trusting(&BASE64_STANDARD.encode(bundle));
        cluster.route_webhooks("system", "hook", WebhookBackend::address(server.address()));
        match (converted(&cluster).await, fault) {
            (Ok(widget), None) => assert_eq!(widget.get("spec").str(), "served"),
            (Err(error), Some(fault)) => assert!(error.message.contains(fault), "{error}"),
            (outcome, _) => panic!("{name} until {last_year}: {outcome:?}"),
        }
    }
}
