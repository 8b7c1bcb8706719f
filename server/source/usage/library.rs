//! What the C library does with its arguments.

use super::PointerUse;

pub const ALLOCATORS: [&str; 7] =
    ["malloc", "calloc", "realloc", "reallocarray", "aligned_alloc", "strdup", "strndup"];

/// One letter for each argument, and the last for any further ones: `s` reads a string, `n` part of one, `r` reads
/// bytes, `w` writes bytes, `a` appends to a string, `f` frees, `p` opens a path, `-` is no buffer.
fn roles(function: &str) -> Option<&'static str> {
    Some(match function {
        "strlen" | "strdup" | "strchr" | "strrchr" | "atoi" | "atol" | "atoll" | "atof" | "puts"
        | "perror" | "getenv" | "printf" | "vprintf" | "strcmp" | "strcasecmp" | "strcoll" | "strstr"
        | "strcasestr" | "strspn" | "strcspn" | "strpbrk" | "system" => "s",
        "strtol" | "strtoul" | "strtoll" | "strtoull" | "strtod" | "strtof" | "strtold" | "strtoimax"
        | "strtoumax" | "fputs" => "s-",
        "strncmp" | "strncasecmp" | "strnlen" | "strndup" => "n",
        "sscanf" => "ssw",
        "fprintf" | "vfprintf" => "-s",
        "strcpy" | "stpcpy" | "sprintf" | "vsprintf" => "ws",
        "strncpy" => "wn",
        "snprintf" | "vsnprintf" | "strftime" => "w-s",
        "strcat" | "strtok" | "strtok_r" => "as",
        "strncat" => "an",
        "memcpy" | "memmove" => "wr",
        "memcmp" | "memchr" | "memrchr" | "fwrite" => "r",
        "memset" | "bzero" | "explicit_bzero" | "fgets" | "fread" => "w",
        "read" | "recv" | "scanf" => "-w",
        "write" | "send" => "-r",
        "free" | "realloc" | "reallocarray" => "f",
        "fopen" | "freopen" | "open" | "creat" | "opendir" | "stat" | "lstat" | "access" | "remove"
        | "unlink" | "mkdir" => "p-",
        _ => return None,
    })
}

pub fn use_of_argument(function: &str, position: usize) -> Option<PointerUse> {
    let roles = roles(function)?.as_bytes();
    let role = roles[position.min(roles.len() - 1)];
    Some(PointerUse {
        indexed: !b"f-".contains(&role),
        read: b"snrap".contains(&role),
        reads_first: b"snrap".contains(&role),
        written: b"wa".contains(&role),
        written_whole: role == b'w',
        as_string: b"sap".contains(&role),
        zero_tested: role == b'n',
        freed: role == b'f',
        as_path: role == b'p',
        ..PointerUse::default()
    })
}
