//! Figures, and the Markdown table that sets each contender's beside kubefake's.

use std::{fmt, fs, time::Duration};

use anyhow::{Context, Result};

/// What one piece of work cost. Less is better.
#[derive(Clone, Copy)]
pub enum Cost {
    Time(Duration),
    Bytes(u64),
}

/// One contender's costs, by the name of the work.
#[derive(Default)]
pub struct Column(Vec<(String, Cost)>);

/// kubefake's column, and then those of its peers.
#[derive(Default)]
pub struct Table(Vec<(String, Column)>);

pub fn median<T: Ord>(mut figures: Vec<T>) -> T {
    figures.sort();
    figures.swap_remove(figures.len() / 2)
}

/// The bytes that a process has in memory.
pub fn resident_memory(process: u32) -> Result<u64> {
    memory(process, "VmRSS:")
}

/// The most bytes that this process has had in memory.
pub fn peak_memory() -> Result<u64> {
    memory(std::process::id(), "VmHWM:")
}

fn memory(process: u32, figure: &str) -> Result<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status"))?;
    let line = status.lines().find_map(|line| line.strip_prefix(figure)).context("the process has ended")?;
    Ok(line.trim().trim_end_matches(" kB").parse::<u64>()? * 1024)
}

impl Column {
    pub fn time(&mut self, work: impl Into<String>, time: Duration) {
        self.0.push((work.into(), Cost::Time(time)));
    }

    pub fn memory(&mut self, work: impl Into<String>, bytes: u64) {
        self.0.push((work.into(), Cost::Bytes(bytes)));
    }
}

impl Table {
    pub fn add(&mut self, contender: &str, column: Column) {
        self.0.push((contender.into(), column));
    }
}

impl Cost {
    fn amount(self) -> f64 {
        match self {
            Cost::Time(time) => time.as_secs_f64(),
            Cost::Bytes(bytes) => bytes as f64,
        }
    }
}

impl fmt::Display for Table {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [(ours, Column(rows)), peers @ ..] = &self.0[..] else { return Ok(()) };
        write!(formatter, "| work | {ours} |")?;
        peers.iter().try_for_each(|(peer, _)| write!(formatter, " {peer} | ratio |"))?;
        writeln!(formatter, "\n|---|--:|{}", "--:|--:|".repeat(peers.len()))?;
        for (work, our_cost) in rows {
            write!(formatter, "| {work} | {our_cost} |")?;
            for (_, Column(theirs)) in peers {
                match theirs.iter().find(|(other, _)| other == work) {
                    Some((_, cost)) => write!(formatter, " {cost} | {} |", Rounded(cost.amount() / our_cost.amount()))?,
                    None => write!(formatter, " | |")?,
                }
            }
            writeln!(formatter)?;
        }
        Ok(())
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (unit, size) = match (self, self.amount()) {
            (Cost::Bytes(_), _) => ("MiB", f64::from(1 << 20)),
            (Cost::Time(_), 1.0..) => ("s", 1.0),
            (Cost::Time(_), 1e-3..) => ("ms", 1e-3),
            (Cost::Time(_), 1e-6..) => ("µs", 1e-6),
            (Cost::Time(_), _) => ("ns", 1e-9),
        };
        write!(formatter, "{} {unit}", Rounded(self.amount() / size))
    }
}

/// About three significant digits.
struct Rounded(f64);

impl fmt::Display for Rounded {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals = [100.0, 10.0].into_iter().filter(|limit| self.0 < *limit).count();
        write!(formatter, "{:.decimals$}", self.0)
    }
}
