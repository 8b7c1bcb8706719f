//! Each test lays out a small project, and loads one of its files.

use std::path::Path;
use std::time::Duration;

use super::profile::Profile;
use super::target::Target;
use super::*;

struct Tree(tempfile::TempDir);

impl Tree {
    /// `$` in a text stands for the project's folder.
    fn of(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text.replace('$', folder.path().to_str().unwrap())).unwrap();
        }
        Self(folder)
    }

    fn load(&self, name: &str) -> Result<Target, LoadError> {
        load_target(&self.0.path().join(name), None, &[])
    }

    fn flags(&self, name: &str) -> String {
        self.load(name).unwrap().flags.join(" ").replace(self.0.path().to_str().unwrap(), "$")
    }

    fn neighbours(&self, name: &str) -> Vec<String> {
        let inside = |path: &Path| relative(path, self.0.path()).display().to_string();
        self.load(name).unwrap().neighbours.iter().map(|neighbour| inside(&neighbour.path)).collect()
    }
}

const DATABASE: &str = r#"[
  {"directory": "$/build", "file": "$/src/a.c", "command": "cc -I\"../my include\" -DNAME=\\\"a\\\" -O2 -c $/src/a.c"},
  {"directory": "$", "file": "lib/b.c", "arguments": ["cc", "-D", "B", "-fplugin=x.so", "lib/b.c"]},
  {"directory": "$", "file": "tests/all.c", "arguments": ["cc"]},
  {"directory": "$", "file": "src/other.cpp", "arguments": ["c++"]}
]"#;

#[test]
fn a_compile_database_gives_flags_and_neighbours() {
    let as_windows_saves_it = format!("\u{feff}{}", DATABASE.replace('\n', "\r\n"));
    let sources =
        ["src/a.c", "lib/b.c", "tests/all.c", "src/other.cpp", "my include/b.h"].map(|name| (name, ""));
    let tree = Tree::of(&[&sources[..], &[("build/compile_commands.json", &as_windows_saves_it)]].concat());
    assert_eq!(tree.flags("src/a.c"), "-I$/my include -DNAME=\"a\"");
    assert_eq!(tree.neighbours("src/a.c"), ["lib/b.c"]);
    assert_eq!(tree.flags("my include/b.h"), "-DB");
    assert_eq!(tree.load("lib/b.c").unwrap().notes, ["these compiler flags were left out: -fplugin=x.so"]);

    std::os::unix::fs::symlink("src", tree.0.path().join("link")).unwrap();
    assert_eq!(tree.neighbours("link/a.c"), ["lib/b.c"]);
}

#[test]
fn files_may_be_links_and_have_odd_names() {
    let database =
        r#"[{"directory": "$/it's ü", "file": "-a \"b\".c", "command": "cc '-Imy inc' -DA -c ./-a*.c"}]"#;
    let task = "format_version: '2.0'\ninput_files: '-a \"b\".c'\nproperties:\n- property_file: ../kept/p r.prp\n\
                options: {data_model: LP64}";
    let tree = Tree::of(&[
        ("it's ü/-a \"b\".c", ""),
        ("it's ü/-t #1.yml", task),
        ("kept/p r.prp", "\u{feff}CHECK( init(main()), LTL(G ! call(reach_error())) )\r\n"),
        ("kept/commands", database),
        ("kept/settings", "flags = ['-I\"x y\"', '-DB']"),
    ]);
    let link = |to: &str, name: &str| std::os::unix::fs::symlink(to, tree.0.path().join(name)).unwrap();
    link("kept/commands", "compile_commands.json");
    link("kept/settings", "disprove.toml");
    link("it's ü/-t #1.yml", "linked.yml");
    link("it's ü", "folder");
    for source in ["it's ü/-a \"b\".c", "folder/-a \"b\".c"] {
        assert_eq!(tree.flags(source), "-I$/it's ü/my inc -DA -I$/\"x y\" -DB");
    }
    for task in ["it's ü/-t #1.yml", "folder/-t #1.yml", "linked.yml"] {
        let source = tree.load(task).unwrap().path.canonicalize().unwrap();
        assert!(source.ends_with("it's ü/-a \"b\".c"), "{task}");
    }
}

#[test]
fn a_project_file_that_cannot_be_used_is_named_with_the_cause() {
    for name in ["disprove.toml", "compile_commands.json", "compile_flags.txt", "t.yml"] {
        let tree = Tree::of(&[("a.c", ""), (name, "[\0]\0")]);
        let (path, checked) = (tree.0.path().join(name), if name == "t.yml" { name } else { "a.c" });
        let says = |cause: &str| {
            let error = tree.load(checked).unwrap_err();
            assert!(error.path == path && error.problem.contains(cause), "{error}");
        };
        says("UTF-16");
        std::fs::File::create(&path).unwrap().set_len(1 << 40).unwrap();
        says("over the limit of 1024 MB");
    }
}

#[test]
fn comments_may_be_in_any_encoding() {
    let tree = Tree::of(&[("a.c", "")]);
    std::fs::write(tree.0.path().join("disprove.toml"), b"# caf\xe9\r\nflags = ['-DA'] # \xd6\xd0").unwrap();
    assert_eq!(tree.flags("a.c"), "-DA");
}

#[test]
fn a_broken_database_is_named() {
    let error = Tree::of(&[("a.c", ""), ("compile_commands.json", "[{")]).load("a.c").unwrap_err();
    assert!(error.path.ends_with("compile_commands.json") && error.problem.contains("line 1"), "{error}");
}

#[test]
fn flag_files_add_up() {
    let tree = Tree::of(&[
        ("src/a.c", ""),
        ("compile_flags.txt", "\u{feff}-I\r\none\r\n\r\n-I two\r\n-DA=1 + 1\r\n"),
        ("disprove.toml", "\u{feff}flags = ['-Ithree', '-B/evil']\r\n"),
    ]);
    assert_eq!(tree.flags("src/a.c"), "-I$/one -I$/two -DA=1 + 1 -I$/three");
}

#[test]
fn with_no_build_the_layout_is_guessed() {
    let tree = Tree::of(&[
        ("LICENSE", ""),
        ("ring/src/ring.c", "#include <string.h>\n#include \"ring/ring.h\"\n"),
        ("ring/src/wrap.c", ""),
        ("ring/src/test_ring.c", ""),
        ("ring/src/disprove-tests/ring_test.c", ""),
        ("ring/include/ring/ring.h", " #  include <lock.h>\n"),
        ("port/lock.h", ""),
        ("port/lock.c", ""),
        ("compat/string.h", ""),
        ("tests/lock.h", ""),
        ("examples/src/main.c", ""),
        ("tools/generate.c", ""),
    ]);
    assert_eq!(tree.flags("ring/src/ring.c"), "-iquote$/ring/include -I$/port");
    assert_eq!(tree.neighbours("ring/src/ring.c"), ["port/lock.c", "ring/src/wrap.c"]);
    assert!(tree.load("ring/src/disprove-tests/ring_test.c").is_err());
    assert_eq!(root_of(&std::env::temp_dir().join("loose.c")), None);
}

#[test]
fn later_settings_win() {
    let tree = Tree::of(&[("disprove.toml", "timeout = 2.5\nmalloc-may-fail = true")]);
    let editor = Overrides::from_json(serde_json::json!({"malloc-may-fail": false})).unwrap();
    let settings = load_settings(Some(&tree.0.path().join("src/a.c")), &editor).unwrap();
    assert_eq!((settings.timeout, settings.malloc_may_fail), (Duration::from_millis(2500), false));
}

#[test]
fn a_wrong_or_forbidden_setting_is_named() {
    for (text, wanted) in [
        ("timeout = '5s'", "setting `timeout`: expected a number of seconds"),
        ("timeout = -1", "setting `timeout`: expected a number of seconds"),
        ("malloc-may-fail = 1", "setting `malloc-may-fail`: invalid type: integer `1`, expected a boolean"),
        ("branches = ['fuzz']", "expected one of `bmc`, `scale`, `search`"),
        ("flags = '-DA'", "setting `flags`: expected a list of strings"),
        ("allow-unsandboxed = true", "a project cannot set `allow-unsandboxed`"),
        ("tools.cc = './cc'", "a project cannot set `tools`"),
        ("[model]\nname = 'a'", "a project cannot set `model`"),
    ] {
        let tree = Tree::of(&[("disprove.toml", text)]);
        let error = load_settings(Some(&tree.0.path().join("a.c")), &Overrides::default()).unwrap_err();
        assert!(error.problem.contains(wanted), "{error}");
    }
}

#[test]
fn a_task_gives_its_source_and_data_model() {
    let task = "\u{feff}format_version: '2.0'\r\ninput_files: ['a.i']\r\nproperties:\r\n  - property_file: p.prp\r\n    \
                expected_verdict: [not, read]\r\noptions:\r\n  language: C\r\n  data_model: ILP32\r\n";
    let with = |property| Tree::of(&[("t.yml", task), ("a.i", ""), ("p.prp", property)]).load("t.yml");
    let target = with("CHECK( init(main()), LTL(G ! call(reach_error())) )\n").unwrap();
    assert!(target.is_32_bit() && target.profile == Profile::TASK && target.path.ends_with("a.i"));
    assert!(with("CHECK( init(main()), LTL(G valid-free) )").unwrap_err().problem.contains("unreach-call"));
}

#[test]
fn response_files_are_expanded_and_then_filtered() {
    let database = r#"[{"directory": "$/build", "file": "$/a.c", "command": "cc @outer @absent -DLAST"}]"#;
    let tree = Tree::of(&[
        ("a.c", ""),
        ("compile_commands.json", database),
        ("build/outer", "-I\"../my include\"\r\n@inner -fplugin=x.so"),
        ("build/inner", "-DA"),
    ]);
    assert_eq!(tree.flags("a.c"), "-I$/my include -DA -DLAST");
    assert_eq!(
        tree.load("a.c").unwrap().notes,
        ["these compiler flags were left out: -fplugin=x.so @absent"]
    );

    std::fs::write(tree.0.path().join("build/inner"), "@inner @inner").unwrap();
    assert_eq!(tree.flags("a.c"), "-I$/my include -DLAST");
}

#[test]
fn each_build_links_the_neighbour_that_is_built_most_like_it() {
    let entry =
        |(file, flag)| format!(r#"{{"directory": "$", "file": "{file}", "arguments": ["cc", "{flag}"]}}"#);
    let entries = [("a.c", "-DA"), ("a.c", "-DA"), ("a.c", "-DB"), ("b.c", "-DB"), ("b.c", "-DA")].map(entry);
    let tree =
        Tree::of(&[("a.c", ""), ("b.c", ""), ("compile_commands.json", &format!("[{}]", entries.join(",")))]);
    let first = tree.load("a.c").unwrap();
    let [second] = &first.other_builds[..] else { panic!("two builds") };
    assert_eq!([&first, second].map(|build| build.neighbours[0].flags.join(" ")), ["-DA", "-DB"]);
}

#[test]
fn a_driver_is_neither_walked_nor_linked() {
    let tree = Tree::of(&[
        ("LICENSE", ""),
        ("src/a.c", ""),
        ("src/b.c", ""),
        ("src/disprove-drivers/b.c", "int x;"),
    ]);
    assert_eq!(tree.neighbours("src/a.c"), ["src/b.c"]);
    assert_eq!(sources_under(tree.0.path()).count(), 2);
    assert_eq!(*tree.load("src/b.c").unwrap().driver.unwrap().text, *b"int x;");
}
