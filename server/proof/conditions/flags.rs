//! The compiler's flags, as far as CBMC can mirror them.

use crate::tools::cbmc::Dialect;

/// Flags that start so have done their work in the preprocessor, or change nothing that defined C computes.
const HARMLESS: &str = "-I -D -U -i -W -w -O -g -nostdinc -pedantic -pthread -pipe -m32 -m64 -msse -mfpmath=sse \
    -mtune= -fwrapv -ftrapv -fno-strict- -fstrict- -fcommon -fno-common -fPI -fpi -fno-pi -fno-PI -fvisibility \
    -fno-builtin -ffreestanding -fhosted -ffunction-sections -fdata-sections -fstack-protector -fno-stack-protector \
    -fomit-frame-pointer -fno-omit-frame-pointer -fdiagnostics -fgnu89-inline -fno-short-enums -fno-inline \
    -fno-delete-null-pointer-checks -funsigned-char -fno-signed-char";

pub fn dialect(flags: &[String]) -> Dialect {
    let last_sign = flags.iter().rfind(|flag| flag.ends_with("signed-char"));
    Dialect {
        is_32_bit: flags.iter().any(|flag| flag == "-m32"),
        char_is_unsigned: last_sign
            .is_some_and(|flag| matches!(flag.as_str(), "-funsigned-char" | "-fno-signed-char")),
    }
}

/// The first flag whose effect CBMC would miss.
pub fn unmirrored(flags: &[String]) -> Option<&str> {
    let is_mirrored = |flag: &str| match flag {
        // CBMC has no flag for a signed `char`, but follows the machine.
        "-fsigned-char" | "-fno-unsigned-char" => std::ffi::c_char::MIN != 0,
        // Before C99, a large constant could be an `unsigned long`.
        "-ansi" | "-std=c89" | "-std=c90" | "-std=gnu89" | "-std=gnu90" => !dialect(flags).is_32_bit,
        "-Ofast" => false,
        _ => {
            !flag.starts_with('-')
                || flag.starts_with("-std=")
                || HARMLESS.split_whitespace().any(|start| flag.starts_with(start))
        }
    };
    flags.iter().map(String::as_str).find(|flag| !is_mirrored(flag))
}
