//! Scenario files, and the recorded answers beside them.

use std::{
    collections::{HashMap, HashSet},
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use kubefake_server::Controllers;
use serde_json::Value;

use crate::template::Template;

/// Each folder, with the controllers that ran beside the real server when it was recorded.
const FOLDERS: [(&str, Controllers); 3] =
    [("api", Controllers::None), ("controllers", Controllers::Core), ("workloads", Controllers::Workloads)];

/// One file of scenarios.
pub struct Topic {
    pub folder: &'static str,
    pub name: String,
    pub controllers: Controllers,
    pub scenarios: Vec<Scenario>,
    answers_path: PathBuf,
    /// By scenario, a line of JSON for each step.
    answers: HashMap<String, Vec<String>>,
}

pub struct Scenario {
    pub name: String,
    /// Whether the later scenarios of its file need it to have run.
    pub setup: bool,
    pub steps: Vec<Template>,
    /// All of it as JSON. What occurs here was chosen by the scenario, and not by a server.
    pub source: String,
}

impl Topic {
    pub fn read_all(root: &Path) -> Result<Vec<Topic>> {
        let mut topics = Vec::new();
        for (folder, controllers) in FOLDERS.into_iter().filter(|(folder, _)| root.join(folder).exists()) {
            let mut paths: Vec<_> =
                fs::read_dir(root.join(folder))?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
            paths.sort();
            for path in paths.iter().filter(|path| path.extension().is_some_and(|extension| extension == "yaml")) {
                topics.push(Topic::read(path, folder, controllers).with_context(|| path.display().to_string())?);
            }
        }
        Ok(topics)
    }

    fn read(path: &Path, folder: &'static str, controllers: Controllers) -> Result<Topic> {
        let options = serde_saphyr::options! { budget: None, strict_booleans: true, legacy_octal_numbers: true };
        let entries: Vec<Template> = serde_saphyr::from_str_with_options(&fs::read_to_string(path)?, options)?;
        // An entry without a name only holds YAML anchors.
        let named = entries.iter().filter(|entry| entry.get("name").is_some());
        let scenarios: Vec<_> = named.map(Scenario::new).collect::<Result<_>>()?;
        let mut names = HashSet::new();
        for Scenario { name, .. } in &scenarios {
            ensure!(names.insert(name), "two scenarios are named {name:?}");
        }
        let answers_path = path.with_extension("answers");
        let answers =
            if answers_path.exists() { sections(&fs::read_to_string(&answers_path)?) } else { HashMap::new() };
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Topic { folder, name, controllers, scenarios, answers_path, answers })
    }

    /// The name of a scenario's test.
    pub fn id(&self, scenario: &Scenario) -> String {
        format!("{}/{}: {}", self.folder, self.name, scenario.name)
    }

    pub fn recorded(&self, scenario: &Scenario) -> Result<Vec<Value>> {
        let lines = self.answers.get(&scenario.name).context("it has not been recorded; see docs/testing.md")?;
        ensure!(lines.len() == scenario.steps.len(), "its steps have changed since it was recorded");
        lines.iter().map(|line| Ok(serde_json::from_str(line)?)).collect()
    }

    /// Writes new answers for some scenarios, and keeps those of the others.
    pub fn store(&mut self, heard: Vec<(String, Vec<Value>)>) -> Result<()> {
        let line = |mut answer: Value| {
            answer.sort_all_objects();
            answer.to_string()
        };
        self.answers.extend(heard.into_iter().map(|(name, answers)| (name, answers.into_iter().map(line).collect())));
        let section = |Scenario { name, .. }: &Scenario| {
            self.answers.get(name).map(|lines| format!("## {name}\n{}\n", lines.join("\n")))
        };
        let sections: Vec<_> = self.scenarios.iter().filter_map(section).collect();
        Ok(fs::write(&self.answers_path, sections.join("\n"))?)
    }
}

impl Scenario {
    fn new(entry: &Template) -> Result<Scenario> {
        let name = entry.text("name").context("a scenario's name is not a string")?;
        let steps = entry.get("steps").with_context(|| format!("{name:?} has no steps"))?.items().to_vec();
        let setup = entry.get("setup").is_some_and(|setup| setup.to_value() == true);
        Ok(Scenario { name: name.into(), setup, steps, source: entry.to_json() })
    }
}

fn sections(text: &str) -> HashMap<String, Vec<String>> {
    let section = |text: &str| {
        let mut lines = text.lines().filter(|line| !line.is_empty()).map(String::from);
        Some((lines.next()?, lines.collect()))
    };
    format!("\n{text}").split("\n## ").filter_map(section).collect()
}
