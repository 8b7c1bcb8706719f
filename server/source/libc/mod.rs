//! All that disprove knows of the C library and the compiler's built-in functions, in one table.

mod host;

use std::collections::HashMap;
use std::sync::LazyLock;

pub use host::{is_in_library, is_in_maths_library};

/// The bodies that [`Meaning::Written`] refers to. Each is named [`BODY_PREFIX`] and then as its function.
pub const BODIES: &str = concat!(include_str!("bodies.c"), include_str!("contracts.c"));
pub const BODY_PREFIX: &str = "__disprove_libc_";
/// The same for a contract, which deduction takes in the place of a body.
pub const CONTRACT_PREFIX: &str = "__disprove_contract_";
/// What libclang is shown in place of `__atomic_`.
pub const ATOMIC_PREFIX: &str = "__disprove_atomic_";

#[derive(Clone, Copy, Debug)]
pub struct Entry {
    /// Without any `__builtin_`.
    pub name: &'static str,
    /// A letter for each argument, and the last for any further ones: `s` reads a string, `n` part of one, `r` reads
    /// bytes, `w` writes bytes, `a` appends to a string, `f` frees, `p` opens a path, `-` is no buffer,
    /// `u` updates bytes, `?` may be anything.
    roles: &'static str,
    pub does: Does,
    pub meaning: Meaning,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Does {
    NothingElse,
    /// It returns a new heap block.
    Allocate,
    ReadStandardInput,
    /// It uses a file, a socket or a process, which the sandbox refuses.
    LeaveSandbox,
    /// It keeps a pointer, or gives memory that can hold one, where a search for leaks does not look.
    HidePointer,
    /// It ends the run, which is no failure.
    End,
    /// `assert` calls it when its condition is false.
    FailAssertion,
}

/// What a proof takes a call to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// There is no proof if it can be called, unless it has a contract.
    None,
    Written,
    /// The lowering has a case for each of the rest.
    Malloc,
    Calloc,
    Free,
    Exit,
    AssertFail,
    /// Its format, if it has one, comes after this many streams.
    Print {
        streams: usize,
    },
    /// The same, after this many arguments that say where the text goes. It has a contract.
    Format {
        leading: usize,
    },
    FirstArgument,
}

use Does::{Allocate, End, FailAssertion, HidePointer, LeaveSandbox, NothingElse, ReadStandardInput};

const TABLE: &[(&str, &str, Does, Meaning)] = &[
    ("malloc", "-", Allocate, Meaning::Malloc),
    ("calloc", "-", Allocate, Meaning::Calloc),
    ("realloc", "f-", Allocate, Meaning::Written),
    ("reallocarray", "f-", Allocate, Meaning::None),
    ("aligned_alloc", "-", Allocate, Meaning::None),
    ("strdup", "s", Allocate, Meaning::Written),
    ("strndup", "n-", Allocate, Meaning::Written),
    ("free", "f", NothingElse, Meaning::Free),
    ("memcpy memmove", "wr-", NothingElse, Meaning::Written),
    ("memset", "w-", NothingElse, Meaning::Written),
    ("bzero explicit_bzero fgets fread", "w-", NothingElse, Meaning::None),
    ("memcmp", "rr-", NothingElse, Meaning::Written),
    ("memchr", "r-", NothingElse, Meaning::Written),
    ("memrchr fwrite", "r-", NothingElse, Meaning::None),
    ("strlen strcmp puts", "s", NothingElse, Meaning::Written),
    ("strchr strrchr", "s-", NothingElse, Meaning::Written),
    ("strnlen", "n-", NothingElse, Meaning::Written),
    ("strncmp", "nn-", NothingElse, Meaning::Written),
    ("strcpy", "ws", NothingElse, Meaning::Written),
    ("strncpy", "wn-", NothingElse, Meaning::Written),
    ("strcat", "as", NothingElse, Meaning::Written),
    ("strncat", "an-", NothingElse, Meaning::None),
    ("strtok strtok_r", "as", NothingElse, Meaning::None),
    ("strncasecmp", "nn-", NothingElse, Meaning::None),
    ("strcasecmp strcoll strstr strcasestr strspn strcspn strpbrk", "s", NothingElse, Meaning::None),
    ("atoi atol atoll atof perror getenv vprintf", "s", NothingElse, Meaning::None),
    (
        "strtol strtoul strtoll strtoull strtod strtof strtold strtoimax strtoumax fputs",
        "s-",
        NothingElse,
        Meaning::None,
    ),
    ("printf", "s", NothingElse, Meaning::Print { streams: 0 }),
    ("fprintf fflush", "-s", NothingElse, Meaning::Print { streams: 1 }),
    ("vfprintf", "-s", NothingElse, Meaning::None),
    ("sprintf", "ws", NothingElse, Meaning::Format { leading: 1 }),
    ("snprintf", "w-s", NothingElse, Meaning::Format { leading: 2 }),
    ("stpcpy vsprintf", "ws", NothingElse, Meaning::None),
    ("vsnprintf strftime", "w-s", NothingElse, Meaning::None),
    ("sscanf", "ssw", NothingElse, Meaning::None),
    ("scanf", "-w", ReadStandardInput, Meaning::None),
    ("getchar getchar_unlocked vscanf stdin", "-", ReadStandardInput, Meaning::None),
    ("gets", "w", ReadStandardInput, Meaning::None),
    ("read recv", "-w-", NothingElse, Meaning::None),
    ("write send", "-r-", NothingElse, Meaning::None),
    (
        "fopen freopen open creat opendir stat lstat access remove unlink mkdir",
        "p-",
        LeaveSandbox,
        Meaning::None,
    ),
    ("chdir chmod realpath dlopen", "p-", LeaveSandbox, Meaning::None),
    ("rename", "p", LeaveSandbox, Meaning::None),
    ("openat", "-p-", LeaveSandbox, Meaning::None),
    ("system popen", "s", LeaveSandbox, Meaning::None),
    ("mkstemp", "a", LeaveSandbox, Meaning::None),
    ("sem_open shm_open", "s-", LeaveSandbox, Meaning::None),
    ("tmpfile socket fork vfork kill raise epoll_create epoll_create1", "-", LeaveSandbox, Meaning::None),
    ("accept accept4 bind connect listen shutdown setsockopt getsockopt", "?", LeaveSandbox, Meaning::None),
    (
        "getpeername getsockname recvmsg sendmsg flock fchmod fchown fdatasync",
        "?",
        LeaveSandbox,
        Meaning::None,
    ),
    ("socketpair getaddrinfo ioctl syscall select", "?", LeaveSandbox, Meaning::None),
    (
        "isalnum isalpha isblank iscntrl isdigit isgraph islower isprint ispunct isspace",
        "-",
        NothingElse,
        Meaning::Written,
    ),
    ("isupper isxdigit tolower toupper putchar abs labs llabs", "-", NothingElse, Meaning::Written),
    ("bswap16 bswap32 bswap64 popcount popcountl popcountll", "-", NothingElse, Meaning::Written),
    ("fabs fabsf inf inff huge_val huge_valf isnan isinf_sign isfinite", "-", NothingElse, Meaning::Written),
    ("__fpclassify __fpclassifyf __isnan __isnanf", "-", NothingElse, Meaning::Written),
    ("__disprove_atomic_load", "rw-", NothingElse, Meaning::None),
    ("__disprove_atomic_store", "wr-", NothingElse, Meaning::None),
    ("__disprove_atomic_exchange", "urw-", NothingElse, Meaning::None),
    ("__disprove_atomic_compare_exchange", "uur-", NothingElse, Meaning::None),
    ("__disprove_atomic_fetch_add __disprove_atomic_fetch_sub", "u-", NothingElse, Meaning::None),
    (
        "__disprove_atomic_fetch_and __disprove_atomic_fetch_or __disprove_atomic_fetch_xor",
        "u-",
        NothingElse,
        Meaning::None,
    ),
    ("putenv setbuf setvbuf on_exit tsearch hsearch sigaltstack epoll_ctl", "?", HidePointer, Meaning::None),
    ("pthread_create pthread_setspecific thrd_create tss_set mmap sbrk", "?", HidePointer, Meaning::None),
    ("expect", "-", NothingElse, Meaning::FirstArgument),
    ("abort exit _exit _Exit", "-", End, Meaning::Exit),
    ("quick_exit", "-", End, Meaning::None),
    ("__assert_fail __assert_rtn __assert", "-", FailAssertion, Meaning::AssertFail),
];

pub fn entries() -> impl Iterator<Item = Entry> {
    TABLE.iter().flat_map(|&(names, roles, does, meaning)| {
        names.split(' ').map(move |name| Entry { name, roles, does, meaning })
    })
}

/// For a function that the program does not define itself.
pub fn find(name: &str) -> Option<Entry> {
    let plain = name.strip_prefix("__builtin_");
    // Without the prefix, these are anyone's names.
    let is_built_in_only = ["expect", "inf", "huge_val", "bswap", "popcount", "isinf_sign"]
        .iter()
        .any(|start| name.starts_with(start));
    static BY_NAME: LazyLock<HashMap<&str, Entry>> =
        LazyLock::new(|| entries().map(|entry| (entry.name, entry)).collect());
    BY_NAME.get(plain.unwrap_or(name)).copied().filter(|_| !is_built_in_only)
}

/// Whether deduction knows what it does.
pub fn has_contract(name: &str) -> bool {
    BODIES.contains(&format!("{CONTRACT_PREFIX}{name}(")) || only_computes(name)
}

/// Whether it takes numbers, gives one and cannot fail. Deduction takes that for any number.
pub fn only_computes(name: &str) -> bool {
    const OF_FLOATS: &str = "sqrt cbrt pow exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan atan2 sinh cosh tanh \
        floor ceil round trunc rint nearbyint lround llround lrint llrint fmod remainder hypot ldexp copysign fma erf";
    let is_it = |name: &str| OF_FLOATS.split_whitespace().any(|known| known == name);
    is_it(name)
        || name.strip_suffix('f').is_some_and(is_it)
        || ["htons", "htonl", "ntohs", "ntohl"].contains(&name)
}

/// For a function whose contract leaves out its stream: which argument that is.
pub fn stream_position(name: &str) -> Option<usize> {
    Some(match name {
        "fgetc" | "getc" | "feof" | "ferror" | "fflush" => 0,
        "fputc" | "putc" | "fputs" => 1,
        "fgets" => 2,
        "fread" | "fwrite" => 3,
        _ => return None,
    })
}

/// Whether one of these undefined names does this.
pub fn any_does<'a>(mut names: impl Iterator<Item = &'a str>, what: Does) -> bool {
    names.any(|name| find(name).is_some_and(|entry| entry.does == what))
}

/// Whether a call does the same again, if the program's own memory and its input are the same.
pub fn is_repeatable(name: &str) -> bool {
    let is_hidden_by_macro = name.starts_with("__ctype_") || name == "__errno_location";
    let is_known = find(name).is_some_and(|entry| !matches!(entry.does, LeaveSandbox | HidePointer));
    !name.starts_with(ATOMIC_PREFIX) && (is_known || is_hidden_by_macro || is_in_maths_library(name))
}

impl Entry {
    /// Whether it writes just as many bytes as its last argument says.
    pub fn fills(&self) -> bool {
        ["memcpy", "memmove", "memset", "bzero", "explicit_bzero", "strncpy"].contains(&self.name)
    }

    /// Whether it takes a buffer whose end is not marked.
    pub fn takes_size(&self) -> bool {
        self.roles.contains(['r', 'w', 'n'])
    }

    /// The letter for one argument.
    pub fn role(&self, position: usize) -> u8 {
        self.roles.as_bytes()[position.min(self.roles.len() - 1)]
    }
}
