//! Checked code is confined, and code that misbehaves gets an honest verdict.
//!
//! Each function asserts that its attempt failed, so an attempt that works shows up as a finding.
//! They use `openat` and `unlinkat`, for which the model of the outside world does not stand in.

use std::io::ErrorKind;
use std::net::{TcpListener, UdpSocket};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::support::Project;

const HEADERS: &str = "#include <arpa/inet.h>\n#include <assert.h>\n#include <errno.h>\n#include <fcntl.h>\n#include <signal.h>\n\
    #include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n#include <sys/stat.h>\n#include <unistd.h>\n\
    #define REFUSED(attempt) { int worked = (attempt) >= 0; errno = 0; assert(!worked); }\n";

fn processes_under(project: &Project) -> Vec<String> {
    let folders = std::fs::read_dir("/proc")
        .unwrap()
        .filter_map(|entry| std::fs::read_link(entry.ok()?.path().join("cwd")).ok());
    folders
        .filter(|folder| folder.starts_with(project.temporary_folder()))
        .map(|folder| folder.display().to_string())
        .collect()
}

fn assert_nothing_is_left(project: &Project) {
    for _ in 0..100 {
        if !processes_under(project).is_empty() {
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
    }
    assert_eq!(processes_under(project), Vec::<String>::new());
    assert_eq!(std::fs::read_dir(project.temporary_folder()).unwrap().count(), 0);
}

#[test]
fn checked_code_reaches_no_file_socket_or_process_of_ours() {
    let project = Project::with(&[("secret", "kept")]);
    let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let mut bystander = Command::new("sleep").arg("600").spawn().unwrap();
    let (root, id) = (project.root().display().to_string(), bystander.id());
    let address = |port: u16| {
        format!(
            "(struct sockaddr *)&(struct sockaddr_in){{AF_INET, htons({port}), {{htonl(0x7f000001)}}}}, sizeof(struct sockaddr_in)"
        )
    };
    let (tcp_address, udp_address) =
        (address(tcp.local_addr().unwrap().port()), address(udp.local_addr().unwrap().port()));
    let code = format!(
        "{HEADERS}void reads(void) {{ REFUSED(openat(AT_FDCWD, \"{root}/secret\", O_RDONLY)) }}
         void writes(void) {{ REFUSED(openat(AT_FDCWD, \"{root}/new\", O_WRONLY | O_CREAT, 0600)) }}
         void removes(void) {{ REFUSED(unlinkat(AT_FDCWD, \"{root}/secret\", 0)) }}
         void changes_mode(void) {{ REFUSED(chmod(\"{root}/secret\", 0)) }}
         void connects(void) {{ REFUSED((connect(socket(AF_INET, SOCK_STREAM, 0), {tcp_address}))) }}
         void sends(void) {{ REFUSED((sendto(socket(AF_INET, SOCK_DGRAM, 0), \"x\", 1, 0, {udp_address}))) }}
         void signals(void) {{ REFUSED(kill({id}, SIGKILL)) }}
         void leaves_its_group(void) {{ REFUSED(setsid()) }}
         void forks(void) {{ REFUSED(fork()) }}
         void uses_its_own_folder(void) {{ REFUSED(openat(AT_FDCWD, \"scratch\", O_WRONLY | O_CREAT, 0600)) }}"
    );
    project.write("code.c", code);
    for model in ["-m64", "-m32"] {
        for result in project.check(&["code.c", "--branches", "search", "--", model]) {
            let wanted = if result["function"] == "uses_its_own_folder" { "violated" } else { "bounded" };
            assert_eq!(result["verdict"], wanted, "{model} {result}");
        }
    }
    let was_signalled = bystander.try_wait().unwrap().is_some();
    bystander.kill().unwrap();
    bystander.wait().unwrap();
    assert!(!was_signalled && !project.root().join("new").exists());
    assert_ne!(project.root().join("secret").metadata().unwrap().permissions().mode() & 0o777, 0);
    tcp.set_nonblocking(true).unwrap();
    udp.set_nonblocking(true).unwrap();
    assert_eq!(tcp.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    assert_eq!(udp.recv(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn code_that_never_stops_is_no_finding_and_leaves_nothing() {
    let code = format!(
        "{HEADERS}void loops(void) {{ for (;;) {{}} }}
         void forks(void) {{ for (;;) fork(); }}
         void prints(void) {{ for (;;) {{ puts(\"{{\"); fputs(\"runtime error: x\\n\", stderr); }} }}
         void allocates(void) {{ for (;;) memset(malloc(1 << 24), 1, 1 << 24); }}
         int recurses(unsigned n) {{ return recurses(n + 1) & 1; }}
         void exits(int x) {{ if (x) exit(3); abort(); }}
         void trusts_a_device(void) {{ fclose(fopen(\"/dev/no-such-device\", \"r\")); }}"
    );
    let project = Project::with(&[("code.c", &code)]);
    for result in project.check(&["code.c", "--timeout", "1", "--branches", "search"]) {
        assert!(result["verdict"] == "bounded" || result["verdict"] == "unknown", "{result}");
    }
    assert_nothing_is_left(&project);
}

#[test]
fn a_branch_whose_tool_hangs_or_babbles_stops_no_other() {
    for script in ["sleep 600", "yes", "kill -SEGV $$", "echo VERIFICATION SUCCESSFUL"] {
        let project = Project::with(&[(
            "code.c",
            "int share(int parts) { return 60 / (parts ^ 7); }\nint same(int x) { return x; }\n",
        )]);
        let folder = project.root().parent().unwrap().join("config/disprove");
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join("cbmc"), format!("#!/bin/sh\n{script}\n")).unwrap();
        std::fs::set_permissions(folder.join("cbmc"), std::fs::Permissions::from_mode(0o755)).unwrap();
        std::fs::write(folder.join("config.toml"), format!("[tools]\ncbmc = {:?}\n", folder.join("cbmc")))
            .unwrap();
        let results = project.check(&["code.c", "--timeout", "3", "--branches", "bmc,search"]);
        assert_eq!(
            (&results[0]["verdict"], &results[1]["verdict"]),
            (&"violated".into(), &"bounded".into()),
            "{script}"
        );
        assert_nothing_is_left(&project);
    }
}
