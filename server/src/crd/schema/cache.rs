//! The schemas that this process has compiled, so that the next cluster to install a CRD does no work for it.

use std::{collections::VecDeque, sync::Arc};

use parking_lot::Mutex;

use super::{Compiled, compile::compile};
use crate::{Cause, Value};

const MAX_ENTRIES: usize = 1024;
const MAX_BYTES: usize = 128 << 20;

struct Entry {
    source: Value,
    compiled: Arc<Compiled>,
    /// About the memory that it holds.
    bytes: usize,
}

/// The latest used comes first. There is no hash: unlike schemas differ within a few bytes, and for like ones a
/// comparison is the cheapest way through.
static CACHE: Mutex<VecDeque<Entry>> = Mutex::new(VecDeque::new());

/// The schema compiled, and its faults as they are at `path`. One with faults is compiled as far as it can be.
pub(in crate::crd) fn compiled(source: &Value, path: &str) -> (Arc<Compiled>, Vec<Cause>) {
    if let Some(known) = find(source) {
        return (known, Vec::new());
    }
    let (compiled, faults) = compile(source, path);
    let compiled = Arc::new(compiled);
    if faults.is_empty() {
        keep(Entry { source: source.clone(), compiled: compiled.clone(), bytes: weigh(source) });
    }
    (compiled, faults)
}

fn find(source: &Value) -> Option<Arc<Compiled>> {
    let mut entries = CACHE.lock();
    let index = entries.iter().position(|entry| entry.source == *source)?;
    let entry = entries.remove(index)?;
    let compiled = entry.compiled.clone();
    // The same tree is asked for again when its CRD is served, and is then equal at a glance.
    entries.push_front(Entry { source: source.clone(), ..entry });
    Some(compiled)
}

fn keep(entry: Entry) {
    let mut entries = CACHE.lock();
    entries.push_front(entry);
    let mut total = 0;
    let fitting = entries.iter().take(MAX_ENTRIES).take_while(|entry| {
        total += entry.bytes;
        total <= MAX_BYTES
    });
    let count = fitting.count();
    entries.truncate(count);
}

fn weigh(value: &Value) -> usize {
    match value {
        Value::Map(map) => 400 + map.values().map(weigh).sum::<usize>(),
        Value::List(items) => items.iter().map(weigh).sum(),
        scalar => 64 + scalar.str().len(),
    }
}
