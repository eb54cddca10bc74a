//! `pods/log`: the lines that the rules give a container, as far as its run has got.

use std::{convert::Infallible, io::Write, sync::Arc, time::Duration};

use axum::body::Body;
use jiff::Timestamp;

use super::container;
use crate::{
    ApiError, Cause, Cluster, Payload, PodRule, Qualified, Reply, Result, Str, Value, clock,
    go::{quote, time_fault},
    http::respond,
    kinds::pod,
    store::key,
    verbs::Call,
};

struct Options {
    follows: bool,
    is_previous: bool,
    has_timestamps: bool,
    since: Option<Timestamp>,
    /// It cuts only the lines that are there at first.
    tail: Option<usize>,
    bytes_left: usize,
}

/// One start of a container.
#[derive(Clone, Copy)]
struct Run {
    start: Timestamp,
    end: Option<Timestamp>,
}

struct Reader {
    cluster: Cluster,
    pod: Value,
    container: Value,
    run: Run,
    options: Options,
    /// How many lines of each rule have been dealt with.
    taken: Vec<(Arc<PodRule>, usize)>,
    next_line: Option<Timestamp>,
}

pub(super) async fn read(call: &Call<'_>) -> Result<Reply> {
    let options = Options::read(call)?;
    let pod = container::pod(call)?;
    let container = container::named(call, &pod)?.clone();
    let reply = |code, body: Body| Reply { code, payload: Payload::Http(Box::new(respond(code, "text/plain", body))) };
    if !container::is_hosted(call, &pod, call.cluster.script(&pod, std::slice::from_ref(&container)).has_log())? {
        return Ok(reply(204, Body::empty()));
    }
    let run = choose_run(&pod, &container, options.is_previous)?;
    let cluster = call.cluster.clone();
    let mut reader = Reader { cluster, pod, container, run, options, taken: Vec::new(), next_line: None };
    let first = reader.take();
    if !reader.options.follows {
        return Ok(reply(200, first.into()));
    }
    let chunks = futures::stream::unfold((reader, first), async |(mut reader, first)| {
        let chunk = if first.is_empty() { reader.more().await? } else { first };
        Some((Ok::<_, Infallible>(chunk), (reader, Vec::new())))
    });
    Ok(reply(200, Body::from_stream(chunks)))
}

impl Options {
    fn read(call: &Call<'_>) -> Result<Options> {
        let query = &call.request.query;
        let (tail, limit, seconds) = (query.int("tailLines")?, query.int("limitBytes")?, query.int("sinceSeconds")?);
        let since = query.get("sinceTime").filter(|text| !text.is_empty()).map(parse_time).transpose()?;
        let cause = |reason: &str, field: &str, message| Cause { reason: reason.into(), field: field.into(), message };
        let below = |least, field, number: Option<i64>| {
            let bound = if least == 0 { "greater than or equal to 0" } else { "greater than 0" };
            let number = number.filter(|number| *number < least)?;
            Some(cause("FieldValueInvalid", field, format!("Invalid value: {number}: must be {bound}")))
        };
        let forbidden = |field, why: &str| cause("FieldValueForbidden", field, format!("Forbidden: {why}"));
        let faults = [
            below(0, "tailLines", tail),
            below(1, "limitBytes", limit),
            match since.and(seconds) {
                Some(_) => Some(forbidden("[]", "at most one of `sinceTime` or `sinceSeconds` may be specified")),
                None => below(1, "sinceSeconds", seconds),
            },
            query.get("stream").filter(|name| *name != "All").map(|_| forbidden("stream", "may not be specified")),
        ];
        let faults: Vec<_> = faults.into_iter().flatten().collect();
        if !faults.is_empty() {
            return Err(ApiError::invalid(Qualified { group: "", name: "PodLogOptions" }, &call.request.name, faults));
        }
        let is_on = |name| query.flag(name) == Some(true);
        Ok(Options {
            follows: is_on("follow"),
            is_previous: is_on("previous"),
            has_timestamps: is_on("timestamps"),
            since: since.or(seconds.map(|seconds| clock::add_seconds(call.cluster.now(), -seconds))),
            tail: tail.map(|lines| lines as usize),
            bytes_left: limit.map_or(usize::MAX, |bytes| bytes as usize),
        })
    }
}

fn parse_time(text: &str) -> Result<Timestamp> {
    clock::parse(text).ok_or_else(|| ApiError::bad_request(time_fault(text, false)))
}

/// A container's present run and the one before it. One that has no status runs for as long as its Pod does.
fn runs(pod: &Value, container: &Value) -> [Option<Run>; 2] {
    let born = clock::of(pod.at("metadata.creationTimestamp")).unwrap_or_default();
    let status = container::status(pod, container);
    let run = |path: &str| {
        let state = Some(status.at(path)).filter(|state| state.is_set())?;
        let end = (path != "state.running").then(|| clock::of(state.get("finishedAt")).unwrap_or(Timestamp::MAX));
        Some(Run { start: clock::of(state.get("startedAt")).unwrap_or(born), end })
    };
    let unreported = Run { start: born, end: pod::is_finished(pod).then_some(Timestamp::MAX) };
    let present = run("state.running").or(run("state.terminated"));
    [present.or(status.get("state").is_empty().then_some(unreported)), run("lastState.terminated")]
}

fn choose_run(pod: &Value, container: &Value, is_previous: bool) -> Result<Run> {
    let [present, previous] = runs(pod, container);
    present.filter(|_| !is_previous).or(previous).ok_or_else(|| {
        let subject = format!("container {} in pod {}", quote(container.get("name").str()), quote(pod.name()));
        ApiError::bad_request(match container::status(pod, container).at("state.waiting.reason").str() {
            _ if is_previous => format!("previous terminated {subject} not found"),
            "ImagePullBackOff" => format!("{subject} is waiting to start: trying and failing to pull image"),
            reason => format!("{subject} is waiting to start: {reason}"),
        })
    })
}

impl Reader {
    /// The lines that have been written since the last call.
    fn take(&mut self) -> Vec<u8> {
        let until = self.cluster.now().min(self.run.end.unwrap_or(Timestamp::MAX)).max(self.run.start);
        let time_of = |(after, _): &(Duration, Str)| clock::after(self.run.start, *after);
        let rules = self.cluster.script(&self.pod, std::slice::from_ref(&self.container)).0;
        let (mut lines, mut taken) = (Vec::new(), Vec::new());
        for rule in &rules {
            let from = self.taken.iter().find(|(known, _)| Arc::ptr_eq(known, rule)).map_or(0, |(_, count)| *count);
            let to = rule.log.partition_point(|line| time_of(line) <= until).max(from);
            lines.extend(rule.log[from..to].iter().map(|line| (time_of(line), &line.1)));
            taken.push((rule.clone(), to));
        }
        self.next_line = taken.iter().filter_map(|(rule, count)| rule.log.get(*count).map(time_of)).min();
        self.taken = taken;

        let options = &mut self.options;
        lines.sort_by_key(|(time, _)| *time);
        let skipped = options.tail.take().map_or(0, |tail| lines.len().saturating_sub(tail));
        let mut text = Vec::new();
        for (time, line) in lines[skipped..].iter().filter(|(time, _)| Some(*time) >= options.since) {
            _ = if options.has_timestamps { writeln!(text, "{time:.9} {line}") } else { writeln!(text, "{line}") };
        }
        text.truncate(options.bytes_left);
        options.bytes_left -= text.len();
        text
    }

    /// Waits for more lines, until the run ends.
    async fn more(&mut self) -> Option<Vec<u8>> {
        let cluster = self.cluster.clone();
        while self.run.end.is_none() && self.options.bytes_left > 0 {
            let activity = cluster.control().activity();
            self.look_at_pod();
            let text = self.take();
            if !text.is_empty() {
                return Some(text);
            } else if self.run.end.is_none() {
                _ = tokio::time::timeout(clock::until(self.next_line, cluster.now()), activity).await;
            }
        }
        None
    }

    fn look_at_pod(&mut self) {
        let found = self.cluster.get_by_key("pods", &key(self.pod.namespace(), self.pod.name()));
        let run = found.filter(|pod| pod.uid == self.pod.uid()).and_then(|pod| {
            if self.pod.at("metadata.resourceVersion").str().parse() != Ok(pod.revision) {
                self.pod = pod.to_value();
            }
            runs(&self.pod, &self.container).into_iter().flatten().find(|run| run.start == self.run.start)
        });
        self.run.end = run.map_or(Some(self.run.start), |run| run.end);
    }
}
