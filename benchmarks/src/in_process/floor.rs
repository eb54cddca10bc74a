//! The least that any fake behind a `kube::Client` can cost: a service that has kubefake's replies ready.

use std::convert::Infallible;

use anyhow::Result;
use bytes::Bytes;
use http::{Method, Request, Response};
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, Client, client::Body};
use kubefake::Fake;

use super::work::numbered_pods;

const PODS: &str = "/api/v1/namespaces/default/pods";

#[derive(Clone)]
pub struct Replies {
    one: Bytes,
    all: Bytes,
    selected: Bytes,
}

impl Replies {
    pub async fn of_kubefake(template: &Pod, count: usize) -> Result<Replies> {
        let client = Fake::new().client();
        let pods = Api::<Pod>::namespaced(client.clone(), "default");
        for pod in numbered_pods(template, count) {
            pods.create(&Default::default(), &pod).await?;
        }
        let get = async |rest: &str| {
            anyhow::Ok(client.request_text(Request::get(format!("{PODS}{rest}")).body(Vec::new())?).await?.into())
        };
        Ok(Replies {
            one: get("/object-0000000").await?,
            all: get("").await?,
            selected: get("?labelSelector=shard=0").await?,
        })
    }

    pub fn client(self) -> Client {
        let service = tower::service_fn(move |request: Request<Body>| {
            let is_list = request.method() == Method::GET && request.uri().path() == PODS;
            let reply = match request.uri().query().unwrap_or_default() {
                _ if !is_list => &self.one,
                "" => &self.all,
                _ => &self.selected,
            };
            std::future::ready(Ok::<_, Infallible>(Response::new(Body::from(reply.clone()))))
        });
        Client::new(service, "default")
    }
}
