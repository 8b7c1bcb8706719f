//! `scripts/setup`, on machines that are made of stand-ins. They reach no network and change no system.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

const SOURCE: &str = env!("CARGO_MANIFEST_DIR");
const DEBIAN_12: &str = "gcc=12 libc6-dev=2 libclang1-14=14 libclang1-19=19 frama-c-base=25 cadical=1";
const DEBIAN_13: &str = "libclang1-19=19 cbmc=6 cadical=2";
const UBUNTU: &str = "libclang1-18=18 cbmc=5 frama-c-base=25 cadical=1";

struct Machine {
    folder: tempfile::TempDir,
    label: &'static str,
    offered: &'static str,
}

impl Machine {
    /// It has these commands, besides Rust and the usual ones.
    fn new(label: &'static str, offered: &'static str, commands: &str) -> Self {
        let folder = tempfile::Builder::new().prefix("it's a ").tempdir().unwrap();
        let bin = folder.path().join("usr/bin");
        std::fs::create_dir_all(&bin).unwrap();
        for name in "bash sh env dirname mktemp mkdir rm ln chmod find".split(' ') {
            symlink(which::which(name).unwrap(), bin.join(name)).unwrap();
        }
        for name in format!("cargo id uname ldconfig ldd {commands}").split(' ') {
            symlink(Path::new(SOURCE).join("tests/setup/stand-in"), bin.join(name)).unwrap();
        }
        Self { folder, label, offered }
    }

    fn command(&self, program: impl AsRef<Path>) -> Command {
        let (top, mut command) = (self.folder.path(), Command::new(program.as_ref()));
        command.env_clear().env("PATH", top.join("usr/bin")).env("MACHINE", top).env("XDG_DATA_HOME", top);
        command.env("LABEL", self.label).env("OFFERED", self.offered).env("USER_ID", "1000");
        command
    }

    /// Checks its status and what it says is missing, and gives its output.
    #[track_caller]
    fn set_up(&self, status: i32, missing: &[&str]) -> String {
        let output = self.command(Path::new(SOURCE).join("scripts/setup")).output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        let named: Vec<_> =
            said.lines().filter_map(|line| Some(line.split_once(" is missing. ")?.0)).collect();
        let log = std::fs::read_to_string(self.own("setup.log")).unwrap();
        assert_eq!((output.status.code(), &named[..]), (Some(status), missing), "{said}{log}");
        String::from_utf8(output.stdout).unwrap()
    }

    fn own(&self, name: &str) -> PathBuf {
        self.folder.path().join("disprove").join(name)
    }

    /// What the private copy of a tool prints, which is its version.
    fn private(&self, tool: &str) -> Option<String> {
        let output = self.command(self.own("bin").join(tool)).output().ok()?;
        Some(String::from_utf8(output.stdout).unwrap().trim().to_owned())
    }
}

#[test]
fn debian_12_gets_every_tool_and_only_once() {
    let machine = Machine::new("Debian", DEBIAN_12, "apt-get dpkg-deb sudo");
    machine.set_up(0, &[]);
    assert_eq!([machine.private("cbmc"), machine.private("frama-c")], [Some("6.0".into()), None]);
    assert!(machine.folder.path().join("usr/lib/x86_64-linux-gnu/libclang-19.so.1").exists());
    assert_eq!(machine.set_up(0, &[]), "");
}

#[test]
fn debian_13_does_without_frama_c() {
    let machine = Machine::new("Debian", DEBIAN_13, "cc apt-get dpkg-deb sudo");
    machine.set_up(0, &["Frama-C"]);
    assert_eq!(machine.private("cbmc"), None);
}

#[test]
fn ubuntu_gets_cbmc_from_its_makers_even_beside_an_old_one() {
    let machine = Machine::new("Ubuntu", UBUNTU, "cc apt-get dpkg-deb sudo curl");
    assert!(machine.command("sudo").args(["apt-get", "satisfy", "cbmc"]).status().unwrap().success());
    machine.set_up(0, &[]);
    assert_eq!(machine.private("cbmc").as_deref(), Some("6.0"));
}

#[test]
fn a_failed_download_stops_no_other_tool() {
    Machine::new("Ubuntu", UBUNTU, "cc apt-get dpkg-deb sudo").set_up(0, &["CBMC 6"]);
}

#[test]
fn without_root_the_packages_are_unpacked() {
    let machine = Machine::new("Debian", DEBIAN_12, "cc apt-get dpkg-deb");
    machine.set_up(0, &[]);
    let versions = ["cbmc", "frama-c", "cadical"].map(|tool| machine.private(tool).unwrap());
    assert_eq!(versions, ["6.0", "25.0", "1.0"]);
    assert!(machine.own("lib/libclang.so").canonicalize().unwrap().ends_with("libclang-19.so.1"));
    assert_eq!(machine.set_up(0, &[]), "");
}

#[test]
fn without_apt_conda_forge_gives_what_it_has() {
    let machine = Machine::new("", "", "micromamba");
    machine.set_up(0, &["CBMC 6", "Frama-C"]);
    assert!(machine.private("cc").is_some() && machine.private("cadical").is_some());
    assert!(machine.own("lib/libclang.so").exists());
}

#[test]
fn a_tool_that_is_needed_fails_the_set_up_after_the_others_are_in() {
    let machine = Machine::new("Debian", "libclang1-14=14 cadical=1", "cc apt-get dpkg-deb sudo");
    assert!(machine.command("sudo").args(["apt-get", "satisfy", "libclang1-14"]).status().unwrap().success());
    machine.set_up(1, &["libclang 17 or later", "Frama-C"]);
    assert!(machine.private("cbmc").is_some());
}
