//! Who may call a function, and what its documentation tells them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::lengths::words;
use crate::harness::program::Program;
use crate::project::is_header;
use crate::source::documentation::{last_comment, says_deprecated, says_private};
use crate::source::translation::{Function, Named, Translation};
use crate::source::typed::ItemKind;

/// It is worked out once for a file, since it reads the headers again.
#[derive(Debug, Default)]
pub struct Audience {
    /// By the function's name: the comments above its prototypes and its definition.
    comments: HashMap<String, String>,
    in_headers: HashSet<String>,
    deprecated: HashSet<String>,
    /// Some header declares a function of the checked file, and so lists what its users may call.
    has_interface: bool,
}

/// Whether it is a header, and not one that is named like `parser_internal.h`.
fn is_interface(file: &Path) -> bool {
    let name = words(&file.file_stem().unwrap_or_default().to_string_lossy());
    is_header(file) && !name.iter().any(|word| ["private", "priv", "internal"].contains(&word.as_str()))
}

impl Audience {
    pub fn of(program: &Program) -> Self {
        let (source, mut audience) = (&*program.source, Self::default());
        let mut places: BTreeMap<PathBuf, Vec<(usize, &str)>> = BTreeMap::new();
        for item in &source.typed.items {
            if item.kind == ItemKind::Function
                && !source.lines.in_system_header(item.range.end.saturating_sub(1))
            {
                let place = source.locate(item.range.start);
                audience.in_headers.extend(is_interface(&place.file).then(|| item.name.clone()));
                places.entry(place.file).or_default().push((place.line as usize, &item.name));
            }
        }
        for (file, declared) in places {
            let bytes = program.file_text(&file);
            let text = String::from_utf8_lossy(&bytes);
            let starts: Vec<usize> =
                [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
            for (line, name) in declared {
                let above = starts.get(line.saturating_sub(1)).map_or("", |&start| &text[..start]);
                let comment = last_comment(above);
                let start =
                    [";", "}", "*/", "\n\n", "\n\r\n", "\n#"].iter().filter_map(|end| above.rfind(end)).max();
                let start =
                    start.and_then(|end| Some(end + 1 + above[end + 1..].find('\n')?)).unwrap_or(above.len());
                let head = &text[start..starts.get(line).copied().unwrap_or(text.len()).max(start)];
                audience.deprecated.extend(says_deprecated(&comment, head).then(|| name.to_owned()));
                *audience.comments.entry(name.to_owned()).or_default() += &(comment + "\n\n");
            }
        }
        let is_outside_headers =
            |function: &Function<'_>| !is_header(&source.locate(function.name_range.start).file);
        audience.has_interface = source
            .functions()
            .filter(is_outside_headers)
            .any(|it| !it.is_static && audience.in_headers.contains(it.name));
        audience
    }

    pub fn comment(&self, function: Function<'_>) -> &str {
        self.comments.get(function.name).map_or("", String::as_str)
    }

    pub(super) fn is_deprecated(&self, function: Function<'_>) -> bool {
        self.deprecated.contains(function.name)
    }

    /// Whether it is for its own project alone, although the linker would let anyone call it.
    pub fn is_private(&self, source: &Translation, function: Function<'_>) -> bool {
        let is_unlisted = self.has_interface
            && std::ptr::eq(function.home, source)
            && !self.in_headers.contains(function.name);
        let is_unsafe = words(function.name).iter().any(|word| word == "unsafe" || word == "unchecked");
        function.name != "main"
            && (is_unlisted
                || is_unsafe
                || function.name.starts_with('_')
                || says_private(self.comment(function)))
    }

    /// Whether no header offers it, in a file that is a program of its own.
    pub(super) fn serves_main(&self, source: &Translation, function: Function<'_>) -> Option<Named> {
        source
            .function("main")
            .filter(|main| main.id != function.id && !self.in_headers.contains(function.name))
            .map(Function::named)
    }
}
