//! The list of scenarios that are known not to be answered word for word.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result};

use crate::comparison::Verdict;

const HEADER: &str = "\
# Scenarios that kubefake does not answer word for word: `differs` in behaviour, or only in `wording`.
# Rewrite this list with: PARITY=accept cargo test --workspace --test parity
";

pub fn read(path: &Path) -> Result<BTreeMap<String, Verdict>> {
    let entry = |line: &str| {
        let (word, id) = line.split_once(' ')?;
        let verdict = [Verdict::Differs, Verdict::Wording].into_iter().find(|verdict| verdict.to_string() == word)?;
        Some((id.to_owned(), verdict))
    };
    fs::read_to_string(path)?
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .map(|line| entry(line).with_context(|| format!("{}: cannot read {line:?}", path.display())))
        .collect()
}

pub fn write(path: &Path, verdicts: &BTreeMap<String, Verdict>) -> Result<()> {
    let differences = verdicts.iter().filter(|(_, verdict)| **verdict != Verdict::WordForWord);
    let lines: Vec<_> = differences.map(|(id, verdict)| format!("{verdict} {id}\n")).collect();
    Ok(fs::write(path, HEADER.to_owned() + &lines.concat())?)
}
