//! SV-COMP task files, format 2.0. The expected verdict is never read.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{LoadError, absolute, read_text};

#[derive(Deserialize)]
struct TaskFile {
    format_version: serde_norway::Value,
    input_files: InputFiles,
    #[serde(default)]
    properties: Vec<TaskProperty>,
    #[serde(default)]
    options: Options,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "input_files to be a file name, or a list of them")]
enum InputFiles {
    One(PathBuf),
    Many(Vec<PathBuf>),
}

impl InputFiles {
    fn all(&self) -> &[PathBuf] {
        match self {
            Self::One(file) => std::slice::from_ref(file),
            Self::Many(files) => files,
        }
    }
}

#[derive(Deserialize)]
struct TaskProperty {
    property_file: PathBuf,
}

#[derive(Default, Deserialize)]
struct Options {
    language: Option<String>,
    data_model: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[value(rename_all = "UPPER")]
pub enum TypeSizes {
    Ilp32,
    Lp64,
}

#[derive(Debug)]
pub struct Task {
    pub source: PathBuf,
    pub sizes: TypeSizes,
}

pub fn is_task(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "yml" || extension == "yaml")
}

impl Task {
    pub fn read(path: &Path) -> Result<Self, LoadError> {
        let refuse = |problem: &str| LoadError::new(path, problem);
        let task: TaskFile = serde_norway::from_str(&read_text(path)?)
            .map_err(|error| refuse(&format!("this is not an SV-COMP task: {error}")))?;
        let folder = folder_of(path, &task.input_files);
        let version = &task.format_version;
        if version.as_f64().or_else(|| version.as_str()?.parse().ok()).is_none_or(|v| v.floor() != 2.0) {
            return Err(refuse("only tasks with `format_version: '2.0'` can be checked"));
        }
        if task.options.language.is_some_and(|language| language != "C") {
            return Err(refuse("only tasks in C can be checked"));
        }
        if !task.properties.iter().any(|property| is_unreach_call(&folder.join(&property.property_file))) {
            return Err(refuse(
                "the task lacks the property unreach-call, the only one that disprove checks. \
                 For memory faults and overflows, check its C file instead",
            ));
        }
        let sizes = match task.options.data_model.as_deref() {
            Some("ILP32") => TypeSizes::Ilp32,
            Some("LP64") => TypeSizes::Lp64,
            _ => return Err(refuse("set `options.data_model` to ILP32 or LP64")),
        };
        let [source] = task.input_files.all() else {
            return Err(refuse("`input_files` must name exactly one file"));
        };
        Ok(Self { source: absolute(&folder.join(source)), sizes })
    }
}

/// Where a task's paths start: beside it, or beside the file that it is a link to.
fn folder_of(task: &Path, inputs: &InputFiles) -> PathBuf {
    let has_inputs = |task: &Path| inputs.all().iter().all(|file| task.with_file_name(file).exists());
    let real = task.canonicalize().ok().filter(|real| !has_inputs(task) && has_inputs(real));
    real.as_deref().unwrap_or(task).with_file_name("")
}

/// Tasks are often copied without their property files, and then the name has to do.
fn is_unreach_call(property_file: &Path) -> bool {
    match read_text(property_file) {
        Ok(text) => {
            text.split_whitespace().collect::<String>() == "CHECK(init(main()),LTL(G!call(reach_error())))"
        }
        Err(_) => property_file.ends_with("unreach-call.prp"),
    }
}
