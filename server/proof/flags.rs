//! The compiler's flags, as far as the core follows them.

/// Flags that start so have done their work in the preprocessor or in the types, or change nothing that defined C
/// computes.
const FOLLOWED: &str = "-I -D -U -i -W -w -O -g -nostdinc -pedantic -pthread -pipe -m32 -m64 -malign-double -msse -mfpmath=sse \
    -mtune= -std= -ansi -fwrapv -ftrapv -fno-strict- -fstrict- -fcommon -fno-common -fPI -fpi -fno-pi -fno-PI \
    -fvisibility -fno-builtin -ffreestanding -fhosted -ffunction-sections -fdata-sections -fstack-protector \
    -fno-stack-protector -fomit-frame-pointer -fno-omit-frame-pointer -fdiagnostics -fgnu89-inline -fshort-enums \
    -fno-short-enums -fno-inline -fno-delete-null-pointer-checks -funsigned-char -fno-signed-char -fsigned-char \
    -fno-unsigned-char";

/// The first flag whose effect a proof would miss.
pub fn unfollowed(flags: &[String]) -> Option<&str> {
    let is_followed = |flag: &str| {
        !flag.starts_with('-')
            || (flag != "-Ofast" && FOLLOWED.split_whitespace().any(|start| flag.starts_with(start)))
    };
    flags.iter().map(String::as_str).find(|flag| !is_followed(flag))
}

pub fn has(flags: &[String], wanted: &str) -> bool {
    flags.iter().any(|flag| flag == wanted)
}

/// `-ftrapv` undoes an earlier `-fwrapv`.
pub fn wrap_overflow(flags: &[String]) -> bool {
    flags
        .iter()
        .rfind(|flag| ["-fwrapv", "-ftrapv"].contains(&flag.as_str()))
        .is_some_and(|flag| flag == "-fwrapv")
}

/// Whether the real build has no asserts. Ours always has them.
pub fn drop_asserts(flags: &[String]) -> bool {
    let last =
        flags.iter().rfind(|flag| flag.get(2..).is_some_and(|name| name.split('=').next() == Some("NDEBUG")));
    last.is_some_and(|flag| flag.starts_with("-D"))
}
