//! The same fake on a socket.

use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, Client, config::Kubeconfig};
use kubefake::{call::patch, prelude::*};

use crate::samples::{code, value_of, world, write};

#[tokio::test]
async fn a_client_made_from_the_kubeconfig_meets_the_same_objects_reactors_and_log() {
    let (fake, _) = world();
    let served = fake.serve().unwrap();
    let path = served.kubeconfig_path().to_owned();
    let maps = Api::default_namespaced(Client::try_from(Kubeconfig::read_from(&path).unwrap()).unwrap());

    fake.on(patch::<ConfigMap>()).once().fail(Fault::forbidden());
    assert_eq!([code(write(&maps, "one", "2").await), code(write(&maps, "one", "3").await)], [403, 200]);
    assert_eq!(value_of(&fake.get("one")), "3");
    fake.actions().assert_count(patch::<ConfigMap>(), 2);

    drop(served);
    assert!(!path.exists() && maps.get("one").await.is_err());
}
