//! What a release rests on: the program takes the tools beside it, and no part may need a newer system.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use crate::machine::installed;
use crate::support::Project;

#[test]
fn the_tools_beside_the_real_program_come_first() {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let release = folder.path().canonicalize().unwrap();
    let tools = release.join("disprove-tools");
    std::fs::hard_link(env!("CARGO_BIN_EXE_disprove"), release.join("disprove")).unwrap();
    for name in ["bin", "lib"] {
        std::fs::create_dir_all(tools.join(name)).unwrap();
    }
    for name in ["cbmc", "cadical"] {
        symlink(installed(name), tools.join("bin").join(name)).unwrap();
    }
    // The system's would read C, so a complaint shows which one was loaded.
    std::fs::write(tools.join("lib/libclang.so"), "This is no library.").unwrap();
    let project = Project::with(&[]);
    let cadical = installed("cadical");
    project.write("../config/disprove/config.toml", format!("tools.cadical = {cadical:?}"));
    let link = project.root().join("link");
    symlink(release.join("disprove"), &link).unwrap();

    let output = project.other_command(link).arg("doctor").output().unwrap();
    let report = String::from_utf8(output.stdout).unwrap();
    let says = |status: &str, tool: &str, path: &Path| {
        let start = format!("{status:9}{tool} ");
        report.lines().any(|line| line.starts_with(&start) && line.contains(path.to_str().unwrap()))
    };
    assert!(says("ok", "CBMC", &tools.join("bin/cbmc")), "{report}");
    assert!(says("MISSING", "libclang", &tools.join("lib/libclang.so")), "{report}");
    assert!(says("ok", "CaDiCaL", &cadical), "the user's choice lost: {report}");
}

/// What `check-libraries` says of a library that calls `function`, which is in `libown.so` at this version.
fn complaints(version: &str, flags: &str, is_bundled: bool) -> String {
    let versions = format!("{version} {{ function; }};");
    let project = Project::with(&[
        ("own.c", "void function(void) {}"),
        ("own.map", &versions),
        ("user.c", "void function(void); void user(void) { function(); }"),
        ("release/notes.txt", "Only programs and libraries are read."),
    ]);
    let folder = if is_bundled { "release" } else { "." };
    for words in [
        format!("own.c -Wl,--version-script=own.map -o {folder}/libown.so"),
        format!("user.c -L{folder} -lown {flags} -o release/libuser.so"),
    ] {
        let mut cc = project.other_command("cc");
        assert!(cc.args(["-shared", "-fPIC"]).args(words.split_whitespace()).status().unwrap().success());
    }
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts/bundle/check-libraries");
    let output = Command::new(script).arg("release").current_dir(project.root()).output().unwrap();
    assert_eq!(output.status.success(), output.stderr.is_empty());
    String::from_utf8(output.stderr).unwrap().trim().replace("release/libuser.so ", "")
}

#[test]
fn a_part_that_needs_more_than_glibc_2_31_is_refused() {
    assert_eq!(complaints("GLIBC_2.4", "", true), "");
    assert_eq!(complaints("GLIBC_2.31", "-Wl,-rpath,$ORIGIN", true), "");
    assert_eq!(complaints("GLIBC_2.32", "", true), "needs glibc 2.32, which is newer than 2.31");
    assert_eq!(complaints("GLIBC_ABI_NEW", "", true), "needs glibc ABI_NEW, which is newer than 2.31");
    assert_eq!(complaints("GLIBC_2.4", "", false), "needs libown.so, which is not bundled");
    assert_eq!(complaints("GLIBC_2.4", "-Wl,-rpath,/build/lib", true), "looks for libraries in /build/lib");
}
