//! What holds of apply whatever the history. Each seed is one history, and a failure names its seed.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use kubefake_server::{Map, Media, Value, value};

use crate::Widget;

const MANAGERS: [&str; 3] = ["one", "two", "three"];

fn some<'a>(random: &mut Rng, names: &[&'a str]) -> Vec<&'a str> {
    let mut names = names.to_vec();
    random.shuffle(&mut names);
    names.truncate(random.usize(1..=names.len()));
    names
}

fn texts(random: &mut Rng, keys: &[&str]) -> Value {
    some(random, keys).into_iter().map(|key| (key, if random.u8(..4) == 0 { "y" } else { "x" })).collect::<Map>().into()
}

fn configuration(random: &mut Rng) -> Value {
    let mut spec = value!({});
    for field in some(random, &["map", "atomicMap", "atomicList", "set", "keyed"]) {
        let names = some(random, &["p", "q", "r"]);
        let item = |name| texts(random, &["a", "b"]).set("name", name).clone();
        let value = match field {
            "keyed" => names.into_iter().map(item).collect(),
            "set" | "atomicList" => names.into(),
            _ => texts(random, &names),
        };
        spec.set(field, value);
    }
    value!({"spec": spec})
}

/// A spec as the smallest statements that can have an owner, such as `keyed.p.a = "x"`.
fn facts(object: &Value) -> BTreeSet<String> {
    let mut facts = BTreeSet::new();
    for (field, value) in object.get("spec").map() {
        match field.as_str() {
            "map" => facts.extend(value.map().iter().map(|(key, text)| format!("map.{key} = {text}"))),
            "set" => facts.extend(value.items().iter().map(|member| format!("set has {member}"))),
            "keyed" => facts.extend(value.items().iter().flat_map(|item| {
                item.map().iter().map(|(key, text)| format!("keyed.{}.{key} = {text}", item.get("name").str()))
            })),
            _ => facts.extend([format!("{field} = {value}")]),
        }
    }
    facts
}

fn each_history(history: impl Fn(&Widget, &mut Rng, u64)) {
    let start = Widget::new();
    for seed in 0..40 {
        history(&Widget(start.0.fork()), &mut Rng::with_seed(seed), seed);
    }
}

#[test]
fn without_force_an_object_is_the_union_of_what_each_manager_last_applied() {
    each_history(|widget, random, seed| {
        let mut applied: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
        for _ in 0..20 {
            let (manager, wanted, before) = (MANAGERS[random.usize(..3)], configuration(random), widget.get());
            let subject = |fact: &String| fact.split(" = ").next().map(str::to_owned);
            let mut theirs = applied.iter().filter(|(other, _)| **other != manager).flat_map(|(_, facts)| facts);
            let ours = facts(&wanted);
            let contradicts = theirs.any(|a| ours.iter().any(|b| a != b && subject(a) == subject(b)));
            match widget.apply(manager, &wanted, false) {
                Ok(_) => drop(applied.insert(manager, ours)),
                Err(error) => assert_eq!((error.code, widget.get()), (409, before), "seed {seed}"),
            }
            assert_eq!(applied.get(manager) != Some(&facts(&wanted)), contradicts, "seed {seed}");
            assert_eq!(facts(&widget.get()), applied.values().flatten().cloned().collect(), "seed {seed}");
        }
    });
}

#[test]
fn a_forced_apply_holds_in_its_own_order_and_repeating_it_changes_nothing() {
    each_history(|widget, random, seed| {
        for _ in 0..20 {
            if random.bool() {
                widget.patch(Media::MergePatch, configuration(random)).unwrap();
            }
            let (manager, wanted) = (MANAGERS[random.usize(..3)], configuration(random));
            let object = match widget.apply(manager, &wanted, true) {
                // As on the real server, a container that pruning empties while an updater owns it becomes null.
                Err(error)
                    if error.code == 422
                        && error.causes().iter().all(|cause| cause.message.ends_with(r#": "null""#)) =>
                {
                    continue;
                }
                outcome => outcome.unwrap(),
            };
            assert!(facts(&object).is_superset(&facts(&wanted)), "seed {seed}: {object} lacks some of {wanted}");
            let members = wanted.at("spec.set").items();
            let in_place = object.at("spec.set").items().iter().filter(|member| members.contains(member));
            assert!(in_place.eq(members), "seed {seed}: {object} reorders {wanted}");
            assert_eq!(widget.apply(manager, &wanted, false), Ok(object), "seed {seed}");
        }
    });
}

#[test]
fn nothing_is_left_once_every_applier_has_let_go() {
    each_history(|widget, random, seed| {
        for _ in 0..10 {
            widget.apply(MANAGERS[random.usize(..3)], &configuration(random), true).unwrap();
        }
        for manager in MANAGERS {
            widget.apply(manager, &value!({}), false).unwrap();
        }
        let object = widget.get();
        assert_eq!((facts(&object), object.at("metadata.managedFields").clone()), Default::default(), "seed {seed}");
    });
}
