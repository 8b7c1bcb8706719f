//! Asks this machine's C library which names it defines.

use std::ffi::{CStr, CString};

/// Whether the C library or the compiler defines the name.
pub fn is_in_library(name: &str) -> bool {
    let is_linked_statically = matches!(name, "alloca" | "atexit" | "at_quick_exit" | "pthread_atfork");
    is_linked_statically
        || name.starts_with("__builtin_")
        || exports(c"libc.so.6", name)
        || exports(c"libm.so.6", name)
}

/// Whether a program that uses the name needs `-lm`.
pub fn is_in_maths_library(name: &str) -> bool {
    let name = name.trim_start_matches("__builtin_");
    exports(c"libm.so.6", name) && !exports(c"libc.so.6", name)
}

fn exports(library: &CStr, name: &str) -> bool {
    let Ok(symbol) = CString::new(name) else { return false };
    // SAFETY: the library is the system's own, and the symbol is only looked up.
    unsafe {
        let handle = ::libc::dlopen(library.as_ptr(), ::libc::RTLD_LAZY);
        !handle.is_null() && !::libc::dlsym(handle, symbol.as_ptr()).is_null()
    }
}
