//! Puts a child under Landlock and seccomp.

use std::io;
use std::path::Path;

use landlock::{
    ABI, Access, AccessFs, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus,
    path_beneath_rules,
};

use super::system_calls;
use crate::tools::process::{Command, set_limit};

const LIBRARY_FOLDERS: [&str; 8] =
    ["/lib", "/lib32", "/lib64", "/usr/lib", "/usr/lib32", "/usr/lib64", "/usr/local/lib", "/nix/store"];
const HARMLESS_FILES: [&str; 4] = ["/etc/ld.so.cache", "/etc/localtime", "/dev/zero", "/dev/urandom"];
const LARGEST_FILE_BYTES: u64 = 128 << 20;

/// Why this machine cannot confine checked code, if it cannot.
pub fn unavailable() -> Option<String> {
    const ASK_FOR_VERSION: libc::c_uint = 1;
    // SAFETY: both calls only ask what the kernel has.
    let (landlock, seccomp) = unsafe {
        (
            libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, ASK_FOR_VERSION),
            libc::prctl(libc::PR_GET_SECCOMP),
        )
    };
    if landlock < 1 {
        Some("this kernel has no Landlock (Linux 5.13 or later, with Landlock turned on)".into())
    } else if seccomp < 0 {
        Some("this kernel has no seccomp".into())
    } else {
        None
    }
}

/// Lets the command write only under `scratch`, and read only that, `program`, `libraries` and the system's.
/// It can reach no network, signal no process and leave no process group.
pub fn confine(
    command: &mut Command,
    program: &Path,
    libraries: Option<&Path>,
    scratch: &Path,
) -> io::Result<()> {
    let abi = ABI::V5;
    let plain_files = AccessFs::from_read(abi)
        | AccessFs::WriteFile
        | AccessFs::Truncate
        | AccessFs::MakeReg
        | AccessFs::MakeDir
        | AccessFs::RemoveFile
        | AccessFs::RemoveDir;
    let readable =
        LIBRARY_FOLDERS.iter().chain(&HARMLESS_FILES).map(Path::new).chain([program]).chain(libraries);
    let ruleset = Ruleset::default()
        .handle_access(AccessFs::from_all(abi))
        .and_then(Ruleset::create)
        .and_then(|rules| rules.add_rules(path_beneath_rules(readable, AccessFs::from_read(abi))))
        .and_then(|rules| rules.add_rules(path_beneath_rules([scratch, Path::new("/dev/null")], plain_files)))
        .map_err(io::Error::other)?;
    let mut ruleset = Some(ruleset);
    let filter = system_calls::filter();
    let refused = || io::Error::from_raw_os_error(libc::EPERM);
    // SAFETY: the closure takes no lock, and `filter` outlives the call that reads it.
    unsafe {
        command.pre_exec(move || {
            let mut rules = ruleset.take().ok_or_else(refused)?;
            // The sanitizer reads its own memory map, and only here is `self` the child.
            if let Ok(own_folder) = PathFd::new("/proc/self") {
                rules = rules
                    .add_rule(PathBeneath::new(own_folder, AccessFs::ReadFile))
                    .map_err(|_| refused())?;
            }
            if rules.restrict_self().map_err(|_| refused())?.ruleset == RulesetStatus::NotEnforced {
                return Err(refused());
            }
            set_limit(libc::RLIMIT_FSIZE as _, LARGEST_FILE_BYTES);
            // Runs repeat exactly, and older sanitizers start on kernels that randomise widely.
            libc::personality(libc::ADDR_NO_RANDOMIZE as _);
            let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() };
            match libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &raw const program) {
                0 => Ok(()),
                _ => Err(io::Error::last_os_error()),
            }
        });
    }
    Ok(())
}
