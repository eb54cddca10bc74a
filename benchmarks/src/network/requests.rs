//! Server CPU for each verb, and for a write that many watch.

use anyhow::{Context, Result, ensure};
use axum::body::Body;
use bytes::Bytes;
use futures::future::try_join_all;
use http_body_util::BodyExt;
use kubefake_tests::Protocol;

use super::{
    client::{Client, JSON, PROTOBUF},
    server::{Contender, Server},
};
use crate::{
    Arguments,
    objects::{self, STATES, Sample, name},
    report::Column,
};

const TRANSPORTS: [(&str, Protocol, &str); 3] =
    [("HTTP/1.1", Protocol::Http1, JSON), ("HTTP/2", Protocol::Http2, JSON), ("protobuf", Protocol::Http2, PROTOBUF)];

const WATCHERS: usize = 50;

pub async fn verbs(arguments: &Arguments, contender: &Contender) -> Result<Column> {
    let mut column = Column::default();
    for (transport, protocol, media) in TRANSPORTS {
        let server = contender.start().await?;
        let mut client = Client::connect(&server.remote, protocol).await?;
        client.media = media;
        for (sample, count) in [(Sample::pod()?, 1000), (Sample::deployment()?, 1000), (Sample::large_pod()?, 100)] {
            let subject = format!("{}, {transport}", sample.kind);
            each_verb(arguments.size(count), &server, &mut client, &sample, &subject, &mut column).await?;
        }
    }
    Ok(column)
}

pub(super) async fn each_verb(
    count: usize,
    server: &Server,
    client: &mut Client,
    sample: &Sample,
    subject: &str,
    column: &mut Column,
) -> Result<()> {
    let path = |number| format!("{}/{}", sample.path, name(number));
    let bodies = creation_bodies(client, sample, count).await?;

    let create = async |number: usize| client.send("POST", &sample.path, bodies[number].clone()).await.map(drop);
    column.time(format!("server CPU to create: {subject}"), server.cpu_for_each(count, create).await?);
    let mut stored = Vec::new();
    let get = async |number| client.get(&path(number)).await.map(|object| stored.push(object));
    column.time(format!("server CPU to get: {subject}"), server.cpu_for_each(count, get).await?);
    let list = async |_| client.get(&sample.path).await.map(drop);
    column.time(format!("server CPU to list {count}: {subject}"), server.cpu_for_each(count.min(50), list).await?);
    let update = async |number: usize| {
        client.send("PUT", &path(number), replace_all(&stored[number], STATES[0], STATES[1])?).await.map(drop)
    };
    column.time(format!("server CPU to update: {subject}"), server.cpu_for_each(count, update).await?);
    let patch = async |number| client.patch(&path(number), &objects::patch(number)).await.map(drop);
    column.time(format!("server CPU to patch: {subject}"), server.cpu_for_each(count, patch).await?);
    let apply = async |number| {
        let path = format!("{}?fieldManager=applier&force=true", path(number));
        let body = sample.applied(number).to_string().into();
        client.send_as("PATCH", &path, "application/apply-patch+yaml", body).await.map(drop)
    };
    column.time(format!("server CPU to apply: {subject}"), server.cpu_for_each(count, apply).await?);
    let delete = async |number| client.delete(&path(number)).await.map(drop);
    column.time(format!("server CPU to delete: {subject}"), server.cpu_for_each(count, delete).await?);
    Ok(())
}

/// A dry run warms each server up. For protobuf, its answer is also the body to send, under other names.
async fn creation_bodies(client: &mut Client, sample: &Sample, count: usize) -> Result<Vec<Bytes>> {
    let encoded = client.post(&format!("{}?dryRun=All", sample.path), &sample.numbered(0)).await?;
    if client.media == JSON {
        return Ok((0..count).map(|number| sample.numbered(number).to_string().into()).collect());
    }
    ensure!(encoded.starts_with(b"k8s\0"), "the answer is not protobuf");
    (0..count).map(|number| replace_all(&encoded, &name(0), &name(number))).collect()
}

/// Puts a text in place of another that is as long.
fn replace_all(body: &[u8], old: &str, new: &str) -> Result<Bytes> {
    let places: Vec<_> = (0..body.len()).filter(|place| body[*place..].starts_with(old.as_bytes())).collect();
    ensure!(!places.is_empty(), "the object lacks {old}");
    let mut body = body.to_vec();
    places.into_iter().for_each(|place| body[place..place + old.len()].copy_from_slice(new.as_bytes()));
    Ok(body.into())
}

pub async fn watchers(arguments: &Arguments, contender: &Contender) -> Result<Column> {
    let (server, pod) = (contender.start().await?, Sample::pod()?);
    let mut writer = server.client().await?;
    writer.populate(&pod, 1).await?;
    let mut streams = Vec::new();
    for _ in 0..WATCHERS {
        let path = format!("{}?watch=true", pod.path);
        let mut stream = server.client().await?.open("GET", &path, JSON, Bytes::new()).await?.into_body();
        next_event(&mut stream).await?;
        streams.push(stream);
    }
    let write = async |number| {
        writer.patch(&format!("{}/{}", pod.path, name(0)), &objects::patch(number)).await?;
        try_join_all(streams.iter_mut().map(next_event)).await.map(drop)
    };
    let cpu = server.cpu_for_each(arguments.size(1000), write).await?;
    let mut column = Column::default();
    column.time(format!("server CPU for a patch that {WATCHERS} connections watch"), cpu);
    Ok(column)
}

/// Only one event is ever under way, so it ends with a frame.
async fn next_event(stream: &mut Body) -> Result<()> {
    loop {
        let frame = stream.frame().await.context("a watch ended")??;
        if frame.data_ref().is_some_and(|data| data.ends_with(b"\n")) {
            return Ok(());
        }
    }
}
