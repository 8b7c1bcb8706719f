//! All that disprove knows of the C library and the compiler's built-in functions, in one table.

mod host;

use std::collections::HashMap;
use std::sync::LazyLock;

pub use host::{is_in_library, is_in_maths_library};

/// The bodies that [`Model::Written`] refers to. Each is named [`MODEL_PREFIX`] and then as its function.
pub const MODELS: &str = include_str!("models.c");
pub const MODEL_PREFIX: &str = "__disprove_libc_";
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
    pub model: Model,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Does {
    NothingElse,
    /// It returns a new heap block.
    Allocate,
    ReadStandardInput,
    /// It uses a file, a socket or a process, which the sandbox refuses.
    LeaveSandbox,
    /// It ends the run, which is no failure.
    End,
    /// `assert` calls it when its condition is false.
    FailAssertion,
}

/// What a proof takes a call to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Model {
    /// There is no proof if it can be called.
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
    FirstArgument,
}

use Does::{Allocate, End, FailAssertion, LeaveSandbox, NothingElse, ReadStandardInput};

const TABLE: &[(&str, &str, Does, Model)] = &[
    ("malloc", "-", Allocate, Model::Malloc),
    ("calloc", "-", Allocate, Model::Calloc),
    ("realloc", "f-", Allocate, Model::Written),
    ("reallocarray", "f-", Allocate, Model::None),
    ("aligned_alloc", "-", Allocate, Model::None),
    ("strdup", "s", Allocate, Model::Written),
    ("strndup", "n-", Allocate, Model::Written),
    ("free", "f", NothingElse, Model::Free),
    ("memcpy memmove", "wr-", NothingElse, Model::Written),
    ("memset", "w-", NothingElse, Model::Written),
    ("bzero explicit_bzero fgets fread", "w-", NothingElse, Model::None),
    ("memcmp", "rr-", NothingElse, Model::Written),
    ("memchr", "r-", NothingElse, Model::Written),
    ("memrchr fwrite", "r-", NothingElse, Model::None),
    ("strlen strcmp puts", "s", NothingElse, Model::Written),
    ("strchr strrchr", "s-", NothingElse, Model::Written),
    ("strnlen", "n-", NothingElse, Model::Written),
    ("strncmp", "nn-", NothingElse, Model::Written),
    ("strcpy", "ws", NothingElse, Model::Written),
    ("strncpy", "wn-", NothingElse, Model::Written),
    ("strcat", "as", NothingElse, Model::Written),
    ("strncat", "an-", NothingElse, Model::None),
    ("strtok strtok_r", "as", NothingElse, Model::None),
    ("strncasecmp", "nn-", NothingElse, Model::None),
    ("strcasecmp strcoll strstr strcasestr strspn strcspn strpbrk", "s", NothingElse, Model::None),
    ("atoi atol atoll atof perror getenv vprintf", "s", NothingElse, Model::None),
    (
        "strtol strtoul strtoll strtoull strtod strtof strtold strtoimax strtoumax fputs",
        "s-",
        NothingElse,
        Model::None,
    ),
    ("printf", "s", NothingElse, Model::Print { streams: 0 }),
    ("fprintf fflush", "-s", NothingElse, Model::Print { streams: 1 }),
    ("vfprintf", "-s", NothingElse, Model::None),
    ("stpcpy sprintf vsprintf", "ws", NothingElse, Model::None),
    ("snprintf vsnprintf strftime", "w-s", NothingElse, Model::None),
    ("sscanf", "ssw", NothingElse, Model::None),
    ("scanf", "-w", ReadStandardInput, Model::None),
    ("getchar getchar_unlocked vscanf stdin", "-", ReadStandardInput, Model::None),
    ("gets", "w", ReadStandardInput, Model::None),
    ("read recv", "-w-", NothingElse, Model::None),
    ("write send", "-r-", NothingElse, Model::None),
    (
        "fopen freopen open creat opendir stat lstat access remove unlink mkdir",
        "p-",
        LeaveSandbox,
        Model::None,
    ),
    ("chdir chmod realpath dlopen", "p-", LeaveSandbox, Model::None),
    ("rename", "p", LeaveSandbox, Model::None),
    ("openat", "-p-", LeaveSandbox, Model::None),
    ("system popen", "s", LeaveSandbox, Model::None),
    ("mkstemp", "a", LeaveSandbox, Model::None),
    ("sem_open shm_open", "s-", LeaveSandbox, Model::None),
    ("tmpfile socket fork vfork kill raise epoll_create epoll_create1", "-", LeaveSandbox, Model::None),
    ("socketpair getaddrinfo ioctl syscall select", "?", LeaveSandbox, Model::None),
    (
        "isalnum isalpha isblank iscntrl isdigit isgraph islower isprint ispunct isspace",
        "-",
        NothingElse,
        Model::Written,
    ),
    ("isupper isxdigit tolower toupper putchar abs labs llabs", "-", NothingElse, Model::Written),
    ("bswap16 bswap32 bswap64 popcount popcountl popcountll", "-", NothingElse, Model::Written),
    ("fabs fabsf inf inff huge_val huge_valf isnan isinf_sign isfinite", "-", NothingElse, Model::Written),
    ("__fpclassify __fpclassifyf __isnan __isnanf", "-", NothingElse, Model::Written),
    ("__disprove_atomic_load", "rw-", NothingElse, Model::None),
    ("__disprove_atomic_store", "wr-", NothingElse, Model::None),
    ("__disprove_atomic_exchange", "urw-", NothingElse, Model::None),
    ("__disprove_atomic_compare_exchange", "uur-", NothingElse, Model::None),
    ("__disprove_atomic_fetch_add __disprove_atomic_fetch_sub", "u-", NothingElse, Model::None),
    (
        "__disprove_atomic_fetch_and __disprove_atomic_fetch_or __disprove_atomic_fetch_xor",
        "u-",
        NothingElse,
        Model::None,
    ),
    ("expect", "-", NothingElse, Model::FirstArgument),
    ("abort exit _exit _Exit", "-", End, Model::Exit),
    ("quick_exit", "-", End, Model::None),
    ("__assert_fail __assert_rtn __assert", "-", FailAssertion, Model::AssertFail),
];

pub fn entries() -> impl Iterator<Item = Entry> {
    TABLE.iter().flat_map(|&(names, roles, does, model)| {
        names.split(' ').map(move |name| Entry { name, roles, does, model })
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

/// Whether one of these undefined names does this.
pub fn any_does<'a>(mut names: impl Iterator<Item = &'a str>, what: Does) -> bool {
    names.any(|name| find(name).is_some_and(|entry| entry.does == what))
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
