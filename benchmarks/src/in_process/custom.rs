//! Each verb on a custom resource with defaults and CEL rules. No other fake runs those, so the floor is the only peer.

use anyhow::Result;
use kube::{
    Api, Client, ResourceExt,
    api::{ApiResource, DynamicObject, GroupVersionKind, ListParams, Patch, PatchParams, PostParams},
};
use kubefake::Fake;

use super::{consume, expect_length, floor::Replies, work::Times};
use crate::{
    Arguments,
    objects::{self, Sample, name},
    report::Table,
};

pub async fn custom(arguments: &Arguments) -> Result<Table> {
    let definition = objects::pool_definition()?.to_string();
    let new_client = || Fake::builder().yaml(&definition).build().client();
    let (mut table, replies) = (Table::default(), Replies::default());
    table.add("kubefake", calls(arguments, new_client()).await?.into());
    calls(arguments, replies.recording(new_client())).await?;
    table.add("floor", calls(arguments, replies.replaying()).await?.into());
    Ok(table)
}

async fn calls(arguments: &Arguments, client: Client) -> Result<Times> {
    let resource = ApiResource::from_gvk(&GroupVersionKind::gvk("bench.example", "v1", "Pool"));
    let api = Api::<DynamicObject>::default_namespaced_with(client, &resource);
    let (sample, count, post) = (Sample::pool(), arguments.size(1000), PostParams::default());
    let pools = (0..count).map(|number| serde_json::from_value(sample.numbered(number)));
    let (mut pools, mut times) = (pools.collect::<Result<Vec<DynamicObject>, _>>()?, Times::default());
    let applied: Vec<_> = (0..count).map(|number| Patch::Apply(sample.applied(number))).collect();

    let create = async |number: usize| {
        api.create(&post, &pools[number]).await.map(|pool| pools[number] = pool).map_err(Into::into)
    };
    times.measure("create", count, create).await?;
    let update = async |number: usize| {
        pools[number].annotations_mut().insert("updated".into(), "yes".into());
        consume(api.replace(&name(number), &post, &pools[number]).await?)
    };
    times.measure("update", count, update).await?;
    let patch = async |number| {
        consume(api.patch(&name(number), &PatchParams::default(), &Patch::Merge(objects::patch(number))).await?)
    };
    times.measure("patch", count, patch).await?;
    let options = PatchParams::apply("applier").force();
    let apply = async |number: usize| consume(api.patch(&name(number), &options, &applied[number]).await?);
    times.measure("apply", count, apply).await?;
    times.measure("get", count, async |number| consume(api.get(&name(number)).await?)).await?;
    let list = async |_| expect_length(api.list(&ListParams::default()).await?.items, count);
    times.measure(format!("list {count}"), arguments.size(20), list).await?;
    Ok(times)
}
