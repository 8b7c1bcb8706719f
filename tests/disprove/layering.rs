//! What each part of `server/` may import. The order of the layers is read from `docs/architecture.md`.

use std::path::Path;

use regex::Regex;

/// The modules of `branches/` that are no branch, and that any branch may use.
const SHARED_BY_BRANCHES: [&str; 2] = ["job", "model"];

struct Module {
    /// Such as `["branches", "bmc", "traces"]`.
    path: Vec<String>,
    /// Without comments and tests. A test may use any layer.
    code: String,
}

impl Module {
    fn new(file: &str, text: &str) -> Self {
        let path = file.trim_end_matches(".rs").trim_end_matches("/mod").split('/').map(String::from);
        let lines = text.lines().take_while(|line| *line != "mod tests {");
        let code = lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n");
        Self { path: path.collect(), code }
    }

    /// Each path that starts with `crate` or `super`, from the crate's root.
    fn imports(&self) -> Vec<Vec<String>> {
        let start = Regex::new(r"\b(crate|super)::(?:\w+::)*(?:\{[^;]*\}|\w+|\*)").unwrap();
        let token = Regex::new(r"\w+|[{},*]").unwrap();
        let mut imports = Vec::new();
        for tree in start.find_iter(&self.code) {
            let (mut path, mut groups) = (self.path.clone(), Vec::new());
            let mut ends_in_name = false;
            for word in token.find_iter(tree.as_str()).map(|word| word.as_str()).chain([","]) {
                match word {
                    "crate" => path.clear(),
                    "super" => _ = path.pop(),
                    "{" => groups.push(path.clone()),
                    "," | "}" => {
                        imports.extend(ends_in_name.then(|| path.clone()));
                        groups.pop_if(|_| word == "}");
                        path = groups.last().cloned().unwrap_or_default();
                    }
                    name => path.push(name.to_owned()),
                }
                ends_in_name = !matches!(word, "{" | "}" | ",");
            }
        }
        imports
    }

    fn name(&self) -> String {
        self.path.join("::")
    }
}

fn modules() -> Vec<Module> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("server");
    let mut modules = Vec::new();
    for entry in ignore::WalkBuilder::new(&root).standard_filters(false).build() {
        let path = entry.unwrap().into_path();
        if path.extension().is_some_and(|extension| extension == "rs") {
            let file = path.strip_prefix(&root).unwrap().to_str().unwrap();
            modules.push(Module::new(file, &std::fs::read_to_string(&path).unwrap()));
        }
    }
    let is_left_out = |part: &String| matches!(part.as_str(), "tests" | "fuzz" | "lib" | "main");
    modules.retain(|module| !module.path.iter().any(is_left_out));
    assert!(modules.len() > 100);
    modules
}

/// The first column of the table under "Layers", lowest first.
fn layers() -> Vec<&'static str> {
    let (_, section) = include_str!("../../docs/architecture.md").split_once("\n## Layers\n").unwrap();
    let rows = section.lines().take_while(|line| !line.starts_with('#'));
    rows.filter_map(|row| row.strip_prefix("| `")?.split(['/', '.']).next()).collect()
}

#[test]
fn a_layer_imports_only_from_those_before_it() {
    let layers = layers();
    let rank = |path: &[String]| {
        let rank = layers.iter().position(|layer| *layer == path[0]);
        rank.unwrap_or_else(|| panic!("`{}` is not among the layers of docs/architecture.md", path[0]))
    };
    let mut wrong = Vec::new();
    for module in modules() {
        let own = rank(&module.path);
        let later = module.imports().into_iter().filter(|import| rank(import) > own);
        wrong.extend(later.map(|import| format!("{} uses {}", module.name(), import.join("::"))));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn no_branch_imports_another() {
    let mut wrong = Vec::new();
    for module in modules().iter().filter(|module| module.path[0] == "branches" && module.path.len() > 1) {
        // A capital starts the name of a type that `branches` itself exports. `*` and `self` would let in any branch.
        let is_allowed = |name: &str| {
            name == module.path[1]
                || SHARED_BY_BRANCHES.contains(&name)
                || name.starts_with(char::is_uppercase)
        };
        for import in module.imports().iter().filter(|import| import[0] == "branches") {
            if !import.get(1).is_some_and(|name| is_allowed(name)) {
                wrong.push(format!("{} uses {}", module.name(), import.join("::")));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn the_protocol_and_libclang_each_have_one_user() {
    let modules = modules();
    for (library, owner) in [("tower_lsp", "lsp"), ("rmcp", "mcp"), ("clang_sys", "source::clang")] {
        let users: Vec<String> =
            modules.iter().filter(|module| module.code.contains(library)).map(Module::name).collect();
        assert!(
            !users.is_empty() && users.iter().all(|user| user.starts_with(owner)),
            "{library}: {users:?}"
        );
    }
}

#[test]
fn each_form_of_import_is_seen() {
    let text = "use super::super::{Job, scale::{self, constants::*},\n    search};\n// crate::cli\n\
                fn f() { crate::race::check(super::FIRST) }\nmod tests {\n    use crate::lsp;\n}\n";
    let imports = Module::new("branches/bmc/bounds.rs", text).imports();
    assert_eq!(
        imports.iter().map(|path| path.join("::")).collect::<Vec<_>>(),
        [
            "branches::Job",
            "branches::scale::self",
            "branches::scale::constants::*",
            "branches::search",
            "race::check",
            "branches::bmc::FIRST"
        ]
    );
}
