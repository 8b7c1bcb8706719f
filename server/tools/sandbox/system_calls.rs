//! The seccomp filter: a list of the system calls that checked code may make. The rest fail with `EPERM`.
//!
//! It is assembled here because no crate builds one filter for both x86-64 and i386.

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, c_long, sock_filter};
use libc::{SECCOMP_RET_ALLOW, SECCOMP_RET_ERRNO, SECCOMP_RET_KILL_PROCESS};

struct Architecture {
    audit_id: u32,
    allowed: Vec<c_long>,
    /// These succeed at once, so that code which sleeps is still quick to run.
    sleeps: Vec<c_long>,
    fcntl: Vec<c_long>,
    prlimit: c_long,
    prctl: c_long,
}

fn native() -> Architecture {
    use libc::*;
    #[rustfmt::skip]
    let common = [
        SYS_read, SYS_write, SYS_readv, SYS_writev, SYS_pread64, SYS_pwrite64, SYS_openat, SYS_close,
        SYS_lseek, SYS_fstat, SYS_newfstatat, SYS_statx, SYS_faccessat, SYS_faccessat2, SYS_readlinkat,
        SYS_getdents64, SYS_getcwd, SYS_ftruncate, SYS_fsync, SYS_unlinkat, SYS_mkdirat, SYS_renameat2,
        SYS_dup, SYS_dup3, SYS_pipe2, SYS_memfd_create, SYS_ppoll, SYS_mmap, SYS_munmap, SYS_mremap,
        SYS_mprotect, SYS_madvise, SYS_brk, SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn,
        SYS_sigaltstack, SYS_setitimer, SYS_clone, SYS_execve, SYS_wait4, SYS_waitid, SYS_exit,
        SYS_exit_group, SYS_futex, SYS_set_tid_address, SYS_set_robust_list, SYS_rseq, SYS_sched_yield,
        SYS_sched_getaffinity, SYS_getpid, SYS_getppid, SYS_gettid, SYS_getuid, SYS_geteuid, SYS_getgid,
        SYS_getegid, SYS_getrandom, SYS_clock_gettime, SYS_clock_getres, SYS_gettimeofday, SYS_times,
        SYS_getrusage, SYS_uname, SYS_sysinfo, SYS_restart_syscall,
    ];
    #[cfg(target_arch = "x86_64")]
    #[rustfmt::skip]
    let (audit_id, own) = (0xC000_003E, [
        SYS_open, SYS_stat, SYS_lstat, SYS_access, SYS_readlink, SYS_getdents, SYS_unlink, SYS_mkdir,
        SYS_rmdir, SYS_rename, SYS_dup2, SYS_pipe, SYS_poll, SYS_fork, SYS_alarm, SYS_time,
        SYS_arch_prctl, SYS_getrlimit, SYS_setrlimit,
    ]);
    #[cfg(target_arch = "aarch64")]
    let (audit_id, own) = (0xC000_00B7, [SYS_renameat]);
    Architecture {
        audit_id,
        allowed: common.into_iter().chain(own).collect(),
        sleeps: vec![SYS_nanosleep, SYS_clock_nanosleep],
        fcntl: vec![SYS_fcntl],
        prlimit: SYS_prlimit64,
        prctl: SYS_prctl,
    }
}

/// What `-m32` programs use. libc has no constants for another architecture's calls.
fn i386() -> Architecture {
    #[rustfmt::skip]
    let allowed = vec![
        3, 4, 145, 146, 180, 181,               // read, write, readv, writev, pread64, pwrite64
        5, 295, 6, 19, 140, 93, 194, 118,       // open, openat, close, lseek, _llseek, ftruncate(64), fsync
        195, 196, 197, 300, 383,                // stat64, lstat64, fstat64, fstatat64, statx
        33, 307, 439, 85, 305, 141, 220, 183,   // access, faccessat(2), readlink(at), getdents(64), getcwd
        10, 301, 38, 39, 40,                    // unlink(at), rename, mkdir, rmdir
        41, 63, 330, 42, 331, 356, 168,         // dup(2, 3), pipe(2), memfd_create, poll
        90, 192, 91, 163, 125, 219, 45,         // mmap(2), munmap, mremap, mprotect, madvise, brk
        174, 175, 173, 119, 186, 104, 27,       // rt_sigaction, rt_sigprocmask, (rt_)sigreturn, sigaltstack, setitimer, alarm
        2, 120, 11, 7, 114, 284, 1, 252,        // fork, clone, execve, waitpid, wait4, waitid, exit(_group)
        240, 422, 258, 311, 386, 243, 384,      // futex(_time64), set_tid_address, set_robust_list, rseq, set_thread_area, arch_prctl
        158, 242, 20, 64, 224,                  // sched_yield, sched_getaffinity, getpid, getppid, gettid
        199, 200, 201, 202, 355,                // getuid32, getgid32, geteuid32, getegid32, getrandom
        265, 403, 266, 78, 13, 43, 77,          // clock_gettime(64), clock_getres, gettimeofday, time, times, getrusage
        122, 116, 191, 75, 0,                   // uname, sysinfo, ugetrlimit, setrlimit, restart_syscall
    ];
    Architecture {
        audit_id: 0x4000_0003,
        allowed,
        sleeps: vec![162, 267, 407],
        fcntl: vec![55, 221],
        prlimit: 340,
        prctl: 172,
    }
}

const NUMBER: u32 = 0;
const AUDIT_ID: u32 = 4;
const FIRST_ARGUMENT: u32 = 16;
const SECOND_ARGUMENT: u32 = 24;
const REFUSE: u32 = SECCOMP_RET_ERRNO | libc::EPERM as u32;

fn load(offset: u32) -> sock_filter {
    sock_filter { code: (BPF_LD | BPF_W | BPF_ABS) as u16, jt: 0, jf: 0, k: offset }
}

fn answer(action: u32) -> sock_filter {
    sock_filter { code: (BPF_RET | BPF_K) as u16, jt: 0, jf: 0, k: action }
}

/// Runs `then` when the loaded word is `value`, and jumps over it otherwise.
fn when(value: u32, then: Vec<sock_filter>) -> Vec<sock_filter> {
    let jump = u8::try_from(then.len()).expect("each part of the filter is within one jump");
    [vec![sock_filter { code: (BPF_JMP | BPF_JEQ | BPF_K) as u16, jt: 0, jf: jump, k: value }], then].concat()
}

fn allow_only(argument: u32, values: &[libc::c_int]) -> Vec<sock_filter> {
    let allowed = values.iter().flat_map(|&value| when(value as u32, vec![answer(SECCOMP_RET_ALLOW)]));
    [load(argument)].into_iter().chain(allowed).chain([answer(REFUSE)]).collect()
}

fn rules(architecture: &Architecture) -> Vec<sock_filter> {
    use libc::{F_DUPFD, F_DUPFD_CLOEXEC, F_GETFD, F_GETFL, F_SETFD, F_SETFL};
    let mut rules = vec![load(NUMBER)];
    let mut add = |calls: &[c_long], then: Vec<sock_filter>| {
        rules.extend(calls.iter().flat_map(|&call| when(call as u32, then.clone())));
    };
    add(&architecture.allowed, vec![answer(SECCOMP_RET_ALLOW)]);
    add(&architecture.sleeps, vec![answer(SECCOMP_RET_ERRNO)]);
    // Its flags are out of a filter's sight. On ENOSYS, libc uses `clone`.
    add(&[libc::SYS_clone3], vec![answer(SECCOMP_RET_ERRNO | libc::ENOSYS as u32)]);
    // F_SETOWN would be a way to signal another process.
    add(
        &architecture.fcntl,
        allow_only(SECOND_ARGUMENT, &[F_DUPFD, F_DUPFD_CLOEXEC, F_GETFD, F_SETFD, F_GETFL, F_SETFL]),
    );
    add(&[architecture.prlimit], allow_only(FIRST_ARGUMENT, &[0]));
    add(&[architecture.prctl], allow_only(FIRST_ARGUMENT, &[libc::PR_SET_PDEATHSIG, libc::PR_SET_SECCOMP]));
    rules.push(answer(REFUSE));
    rules
}

pub fn filter() -> Vec<sock_filter> {
    let each = [native(), i386()]
        .into_iter()
        .flat_map(|architecture| when(architecture.audit_id, rules(&architecture)));
    [load(AUDIT_ID)].into_iter().chain(each).chain([answer(SECCOMP_RET_KILL_PROCESS)]).collect()
}
