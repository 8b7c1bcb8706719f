//! The first draft of a driver. Text is only ever added at the end of the user's file.

use std::path::PathBuf;

use crate::harness::{DRIVES, drafts};
use crate::project::settings::Settings;
use crate::project::target::{Snapshot, Target};
use crate::project::{DRIVER_MACRO, driver_of, is_preprocessed, relative};
use crate::race;

#[derive(Debug)]
pub struct Draft {
    pub path: PathBuf,
    /// The function that it adds.
    pub name: String,
    /// What goes after the existing text. `None` when that has the function already.
    pub addition: Option<String>,
}

/// `existing` is the text of the driver, if there is one. It writes nothing. The draft has been compiled and planned.
pub async fn draft(
    target: Target,
    function: &str,
    existing: Option<&str>,
    settings: &Settings,
) -> Result<Draft, String> {
    if is_preprocessed(&target.path) || !target.profile.follows_annotations {
        return Err("only a .c or .h file can have a driver".into());
    }
    let (path, name, only) = (driver_of(&target.path), format!("{DRIVES}{function}"), [function.to_owned()]);
    let existing = existing.unwrap_or_default();
    let plan = async |text: &str| {
        let driver = Some(Snapshot { path: path.clone(), text: text.as_bytes().into() });
        race::plan(Target { driver, ..target.clone() }, &only, settings)
            .await
            .map_err(|error| error.to_string())
    };
    let program = plan(existing).await?;
    let Some(unit) = program.units.first().filter(|unit| unit.location.file != path) else {
        return Err(format!("the file defines no function `{function}`"));
    };
    if let Some(known) = program.source.function(&name) {
        let place = program.source.locate(known.name_range.start);
        return match place.file == path {
            true => Ok(Draft { path, name, addition: None }),
            false => Err(format!("the name {name} is taken, at {}:{}", place.file.display(), place.line)),
        };
    }
    let mut refusal = String::new();
    for body in drafts(&program, unit) {
        let addition = addition(&target, existing, &body);
        let planned = plan(&format!("{existing}{addition}")).await;
        match planned.map(|program| program.units.first().and_then(|unit| unit.skipped.clone())) {
            Ok(None) => return Ok(Draft { path, name, addition: Some(addition) }),
            Ok(Some(why)) | Err(why) => refusal = why,
        }
    }
    Err(format!("no driver was written, since its draft could not be checked: {refusal}"))
}

/// What goes after the existing text, to add this code.
pub fn addition(target: &Target, existing: &str, code: &str) -> String {
    let start = match existing {
        _ if existing.trim().is_empty() => heading(target),
        _ if existing.ends_with('\n') => "\n".into(),
        _ => "\n\n".into(),
    };
    let addition = start + code;
    if existing.contains("\r\n") { addition.replace('\n', "\r\n") } else { addition }
}

fn heading(target: &Target) -> String {
    let mut text = "\
/* disprove compiles this file at the end of the source in the folder above, and draws each parameter here.
   drive_NAME stands in for the harness of NAME. A make_* function is the constructor of the type that it
   returns, or fills in through its first parameter. Edit freely: disprove only ever adds to the end. */
"
    .to_owned();
    let source = relative(target.compiled_path(), &driver_of(&target.path).with_file_name(""));
    if let Some(name) = source.to_str().filter(|name| !name.contains(['"', '\n', '\r'])) {
        text += &format!(
            "\n#ifndef {DRIVER_MACRO} /* For an editor that reads this file alone. */\n#include \"{name}\"\n#endif\n"
        );
    }
    text + "\n"
}
