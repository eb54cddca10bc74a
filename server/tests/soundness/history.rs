//! Any history of writes against a simple model: a map for each revision.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::*;

/// Each object's colour and resourceVersion, by name.
type State = BTreeMap<String, (&'static str, u64)>;

const COLOURS: [&str; 3] = ["red", "green", "blue"];

/// Makes one random write to the cluster and to the model. There are enough names for labels to get an index.
fn write(random: &mut Rng, cluster: &Cluster, state: &mut State) {
    let (name, colour) = (format!("object-{}", random.usize(..150)), COLOURS[random.usize(..3)]);
    let object = value!({"metadata": {"name": &name, "labels": {"colour": colour}}});
    let verb = [Verb::Create, Verb::Create, Verb::Create, Verb::Update, Verb::Patch, Verb::Delete][random.usize(..6)];
    let request = match verb {
        Verb::Create => config_maps(verb).sending(object),
        Verb::Delete => config_maps(verb).named(&name),
        _ => config_maps(verb).named(&name).sending(object),
    };
    let before = cluster.revision();
    let code = send(cluster, request).err().map(|error| error.code);
    let (expected, changes) = match (verb, state.get(&name)) {
        (Verb::Create, Some(_)) => (Some(409), false),
        (Verb::Create, None) | (Verb::Delete, Some(_)) => (None, true),
        (_, Some((old, _))) => (None, *old != colour),
        (_, None) => (Some(404), false),
    };
    assert_eq!((code, cluster.revision()), (expected, before + u64::from(changes)), "{verb:?} {name}");
    match verb {
        Verb::Delete => _ = state.remove(&name),
        _ if changes => _ = state.insert(name, (colour, before + 1)),
        _ => {}
    }
}

fn of_colour(state: &State, colour: Option<&str>) -> Vec<(String, u64)> {
    let chosen = state.iter().filter(|(_, (own, _))| colour.is_none_or(|colour| colour == *own));
    chosen.map(|(name, (_, revision))| (name.clone(), *revision)).collect()
}

fn selecting(verb: Verb, colour: Option<&str>) -> Request {
    config_maps(verb).with("labelSelector", &colour.map_or(String::new(), |colour| format!("colour={colour}")))
}

fn items(list: &Value) -> Vec<(String, u64)> {
    list.get("items").items().iter().map(|item| (item.name().into(), revision(item))).collect()
}

/// Runs a random history, with lists on the way so that later writes have an index to keep up.
fn history(random: &mut Rng, cluster: &Cluster) -> BTreeMap<u64, State> {
    let (mut state, mut states) = (State::new(), BTreeMap::from([(cluster.revision(), State::new())]));
    for step in 0..400 {
        write(random, cluster, &mut state);
        states.insert(cluster.revision(), state.clone());
        if step % 40 == 0 {
            let listed = send(cluster, selecting(Verb::List, Some("red"))).unwrap();
            assert_eq!(items(&listed), of_colour(&state, Some("red")));
        }
    }
    states
}

fn any_colour(random: &mut Rng) -> Option<&'static str> {
    COLOURS.get(random.usize(..4)).copied()
}

#[test]
fn pages_show_the_revision_of_the_first_whatever_is_written_between_them() {
    for seed in 0..10 {
        let (random, cluster) = (&mut Rng::with_seed(seed), &Cluster::default());
        let states = history(random, cluster);
        let mut state = states.last_key_value().unwrap().1.clone();
        for (revision, then) in random.choose_multiple(&states, 5) {
            let colour = any_colour(random);
            let page = selecting(Verb::List, colour).with("limit", &random.usize(1..30).to_string());
            let mut list = send(cluster, page.clone().with("resourceVersion", &revision.to_string())).unwrap();
            let mut seen = items(&list);
            while let Some(token) = list.at("metadata.continue").as_str() {
                write(random, cluster, &mut state);
                list = send(cluster, page.clone().with("continue", token)).unwrap();
                seen.extend(items(&list));
            }
            assert_eq!(seen, of_colour(then, colour), "seed {seed}, revision {revision}");
        }
    }
}

#[test]
fn each_page_counts_what_is_left_whatever_its_limit() {
    let cluster = &Cluster::default();
    (0..20).for_each(|number| _ = create(cluster, &format!("map-{number}")).unwrap());
    let mut token = String::new();
    for (limit, left) in [("3", Some(17)), ("1", Some(16)), ("10", Some(6)), ("6", None)] {
        let list = send(cluster, config_maps(Verb::List).with("limit", limit).with("continue", &token)).unwrap();
        assert_eq!(list.at("metadata.remainingItemCount").as_int(), left);
        token = list.at("metadata.continue").str().into();
        create(cluster, &format!("more-{limit}")).unwrap();
    }
}

#[tokio::test]
async fn a_watch_from_any_point_sends_exactly_the_changes_since() {
    for seed in 0..10 {
        let (random, cluster) = (&mut Rng::with_seed(seed), &Cluster::default());
        let states = history(random, cluster);
        for start in random.choose_multiple(states.keys(), 5) {
            let colour = any_colour(random);
            let views: Vec<_> =
                states.range(start..).map(|(at, state)| (*at, BTreeMap::from_iter(of_colour(state, colour)))).collect();
            let mut expected = Vec::new();
            for pair in views.windows(2) {
                let [(_, before), (at, after)] = pair else { unreachable!() };
                let written = after.iter().filter(|(_, revision)| *revision == at);
                expected.extend(written.map(|(name, _)| {
                    (if before.contains_key(name) { "MODIFIED" } else { "ADDED" }, name.clone(), *at)
                }));
                expected.extend(
                    before.keys().filter(|name| !after.contains_key(*name)).map(|name| ("DELETED", name.clone(), *at)),
                );
            }
            let events =
                drain(&mut watch(cluster, selecting(Verb::Watch, colour).with("resourceVersion", &start.to_string())));
            let events: Vec<_> =
                events.iter().map(|(kind, object)| (*kind, object.name().to_string(), revision(object))).collect();
            assert_eq!(events, expected, "seed {seed}, from {start}");
        }
    }
}

#[tokio::test]
async fn history_ends_with_a_410_in_the_stream_but_not_for_a_watch_that_was_open() {
    let cluster = &Cluster::default();
    let first = revision(&create(cluster, "a").unwrap()).to_string();
    let from_first = || watch(cluster, config_maps(Verb::Watch).with("resourceVersion", &first));
    let mut stalled = from_first();
    let filler = "x".repeat(1 << 20);
    for number in 0..40 {
        let patch = value!({"metadata": {"labels": {"number": number.to_string()}}, "data": {"k": &filler[64..]}});
        cluster.handle_now(config_maps(Verb::Patch).named("a").sending(patch)).unwrap();
    }
    let late = drain(&mut from_first());
    assert!(matches!(late.as_slice(), [("ERROR", status)] if status.get("code").int() == 410), "{late:?}");
    assert_eq!(drain(&mut stalled).len(), 40);
}
