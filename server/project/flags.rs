//! Decides which compiler flags of a project we pass on. Only listed flags get through, so a project
//! can never make the compiler run a program, load a plugin or write a file.
//!
//! Each flag comes out as one word, with an absolute path.

use std::path::Path;

use super::absolute;
use super::machine::Machine;

const PATH_OPTIONS: [&str; 6] = ["-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros"];

/// These change what the C means, and both gcc and clang have them.
const KEPT: [&str; 8] = [
    "-funsigned-char",
    "-fsigned-char",
    "-fshort-enums",
    "-fwrapv",
    "-fcommon",
    "-fgnu89-inline",
    "-fms-extensions",
    "-m32",
];

/// Code with intrinsics does not compile without these.
const X86_FEATURES: &str = "sse sse2 sse3 ssse3 sse4 sse4.1 sse4.2 avx avx2 aes pclmul popcnt bmi bmi2 fma";

/// What `-march=` turns on, by the names of the processors that have it and no more that we can count on.
const X86_LEVELS: [(&str, &str); 3] = [
    ("x86-64-v2 nehalem corei7 westmere silvermont goldmont", "-msse4.2 -mpopcnt"),
    ("sandybridge ivybridge", "-mavx -mpopcnt -maes -mpclmul"),
    (
        "x86-64-v3 x86-64-v4 haswell core-avx2 broadwell skylake skylake-avx512 alderlake znver1 znver2 znver3 znver4",
        "-mavx2 -mbmi -mbmi2 -mfma -mpopcnt -maes -mpclmul",
    ),
];

/// The word after one of these is its value.
const WITH_VALUE: &str = "-o -x -MF -MT -MQ -MJ -L -l -T -u -z -B -Xclang -Xlinker -Xassembler -Xpreprocessor \
                          -mllvm -wrapper -specs -target -arch -isysroot --sysroot --param -include-pch \
                          -iprefix -iwithprefix -iwithprefixbefore --config -gcc-toolchain";

/// Starts of flags for optimisation, warnings, debugging, hardening and linking. Nobody misses them.
const IRRELEVANT: &str = "-O -W -w -g -M -c -o -x -l -L -pipe -pedantic -pthread -shared -static -pie -no-pie \
                          -rdynamic --coverage --param -m64 -mtune -march -fPI -fpi -fno-pi -fno-PI -fvisibility \
                          -fdiagnostics -fcolor -fmessage -fstack -fno-stack -fcf-prot -ffunction-sec -fdata-sec \
                          -fomit -fno-omit -fstrict -fno-strict-al -flto -ffat-lto -fno-fat-lto -fsanitize \
                          -fno-sanitize -fprofile -ftest-cov -fdebug -ffile-prefix -fmacro-prefix -fno-common \
                          -fexceptions -fno-exceptions -funwind -fno-unwind -fasync -fno-async -funroll -finline \
                          -fno-inline -fno-plt -fno-builtin -fno-semantic -ftree -fno-tree -save-temps";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Flags {
    pub flags: Vec<String>,
    /// What was dropped or translated.
    pub notes: Vec<String>,
}

/// `-I/usr/include` as `-I` and `/usr/include`.
pub fn split_path(flag: &str) -> Option<(&'static str, &str)> {
    let option = PATH_OPTIONS.into_iter().find(|option| flag.starts_with(option))?;
    Some((option, &flag[option.len()..])).filter(|(_, path)| !path.starts_with('-'))
}

/// One flag of a list. People write `-I include` as one, and mean two words.
pub fn words_of(flag: &str) -> Vec<String> {
    match flag.split_once(' ') {
        Some((option, value)) if takes_value(option) => vec![option.to_owned(), value.trim().to_owned()],
        _ => vec![flag.to_owned()],
    }
}

fn takes_value(word: &str) -> bool {
    PATH_OPTIONS.contains(&word) || word == "-D" || word == "-U"
}

/// The user's own flags, which are all passed on. Their paths are taken from `folder`.
pub fn own(words: &[String], folder: &Path) -> Vec<String> {
    let mut flags = Vec::new();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        let word = joined_with_value(word, &mut words);
        flags.push(with_absolute_path(&word, folder).unwrap_or(word));
    }
    flags
}

/// The safe flags among a project's words, which may be a whole command. Its paths are taken from `folder`.
pub fn allowed(words: &[String], folder: &Path) -> Flags {
    let mut result = Flags::default();
    let machine = Machine::named_in(words);
    let mut dropped = Vec::new();
    let words: Vec<String> = words.iter().flat_map(|word| with_passed_macros(word)).collect();
    let words = with_precompiled_header(&words);
    let mut words = words.iter();
    while let Some(word) = words.next() {
        let word = joined_with_value(word, &mut words);
        if WITH_VALUE.split_whitespace().any(|option| option == word) {
            words.next();
        }
        let is_feature = |name| X86_FEATURES.split(' ').any(|feature| feature == name);
        if let Some(flag) = with_absolute_path(&word, folder) {
            // The cross compiler's own C library would not link with the host's.
            let is_foreign =
                flag.starts_with("-isystem") && machine.as_ref().is_some_and(|m| flag.contains(&m.name));
            result.flags.extend((!is_foreign).then_some(flag));
        } else if let Some(name) = macro_name(&word) {
            // Fortified calls hide faults from the sanitizers.
            result.flags.extend((name != "_FORTIFY_SOURCE").then(|| word.clone()));
        } else if let Some(flags) = translated(&word) {
            result.flags.extend(flags.split(' ').map(str::to_owned));
        } else if let Some(flags) =
            word.strip_prefix("-march=").and_then(x86_level).filter(|_| machine.is_none())
        {
            result.flags.extend(flags.split(' ').map(str::to_owned));
        } else if KEPT.contains(&word.as_str()) || word.strip_prefix("-m").is_some_and(is_feature) {
            result.flags.push(word);
        } else if machine.is_some() && Machine::reads(&word) {
        } else if word.starts_with(['-', '@']) && !is_irrelevant(&word) && !dropped.contains(&word) {
            dropped.push(word);
        }
    }
    if let Some(machine) = machine {
        machine.stand_in(&mut result);
    }
    if !dropped.is_empty() {
        result.notes.push(format!("these compiler flags were left out: {}", dropped.join(" ")));
    }
    result
}

/// `-Wp,` hands words to the preprocessor, of which only macros and folders matter.
fn with_passed_macros(word: &str) -> Vec<String> {
    let Some(passed) = word.strip_prefix("-Wp,") else { return vec![word.to_owned()] };
    let passed: Vec<String> = passed.split(',').map(str::to_owned).collect();
    let mut passed = passed.iter();
    let joined = std::iter::from_fn(|| Some(joined_with_value(passed.next()?, &mut passed)));
    joined.filter(|flag| macro_name(flag).is_some() || split_path(flag).is_some()).collect()
}

/// clang is given a precompiled header in words of its own. The header's text serves as well.
fn with_precompiled_header(words: &[String]) -> Vec<String> {
    let (mut plain, mut rest) = (Vec::new(), words);
    while let [first, later @ ..] = rest {
        let (header, count) = match &Vec::from_iter(rest.iter().take(4).map(String::as_str))[..] {
            ["-Xclang", "-include", "-Xclang", header] => (Some(*header), 4),
            ["-include-pch", header, ..] => (header.strip_suffix(".pch").or(header.strip_suffix(".gch")), 2),
            _ => (None, 1),
        };
        plain.push(header.map_or_else(|| first.clone(), |header| format!("-include{header}")));
        rest = if header.is_some() { &rest[count..] } else { later };
    }
    plain
}

fn x86_level(processor: &str) -> Option<&'static str> {
    let level = X86_LEVELS.iter().find(|(names, _)| names.split(' ').any(|name| name == processor));
    let flags = level.map(|(_, flags)| *flags).or((processor == "native").then_some("-march=native"));
    flags.filter(|_| cfg!(target_arch = "x86_64"))
}

fn joined_with_value<'a>(word: &str, rest: &mut impl Iterator<Item = &'a String>) -> String {
    format!("{word}{}", if takes_value(word) { rest.next().map_or("", String::as_str) } else { "" })
}

fn with_absolute_path(flag: &str, folder: &Path) -> Option<String> {
    let (option, name) = split_path(flag).filter(|(_, name)| !name.is_empty())?;
    let path = absolute(&folder.join(name));
    // A forced header that is not in the folder is looked for on the include path.
    let is_searched = matches!(option, "-include" | "-imacros")
        && !path.exists()
        && name.starts_with(|c: char| c.is_alphanumeric() || c == '_');
    Some(if is_searched { flag.to_owned() } else { format!("{option}{}", path.display()) })
}

fn macro_name(flag: &str) -> Option<&str> {
    let name = flag.strip_prefix("-D").or(flag.strip_prefix("-U"))?.split(['=', '(']).next()?;
    let is_identifier = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_identifier.then_some(name)
}

/// Our harnesses are C99, and older compilers know C23 only by its draft name.
fn translated(flag: &str) -> Option<&str> {
    Some(match flag {
        "-ansi" | "-std=c89" | "-std=c90" | "-std=iso9899:1990" => "-std=c99",
        "-std=gnu89" | "-std=gnu90" => "-std=gnu99 -fgnu89-inline",
        "-std=c99" | "-std=c11" | "-std=c17" | "-std=c18" | "-std=c2x" => flag,
        "-std=gnu99" | "-std=gnu11" | "-std=gnu17" | "-std=gnu18" | "-std=gnu2x" => flag,
        "-std=c23" => "-std=c2x",
        "-std=gnu23" => "-std=gnu2x",
        "-fno-signed-char" => "-funsigned-char",
        "-fno-unsigned-char" => "-fsigned-char",
        "-fno-strict-overflow" => "-fwrapv",
        _ => return None,
    })
}

fn is_irrelevant(flag: &str) -> bool {
    let looks_harmless = IRRELEVANT.split_whitespace().any(|start| flag.starts_with(start));
    looks_harmless && !["-wrapper", "-Ofast"].contains(&flag)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filtered(command: &str) -> Flags {
        allowed(&shlex::split(command).unwrap(), Path::new("/p/build"))
    }

    #[test]
    fn what_gives_the_code_its_meaning_is_kept() {
        let found =
            filtered("ccache cc -I ../inc -isystem/x -D A=1 -DNDEBUG -UB -O2 -Wall -std=c11 -o a.o -c a.c");
        assert_eq!(found.flags, ["-I/p/inc", "-isystem/x", "-DA=1", "-DNDEBUG", "-UB", "-std=c11"]);
        assert!(found.notes.is_empty());
    }

    #[test]
    fn nothing_that_runs_loads_or_writes_gets_through() {
        let found = filtered(
            "./cc -fplugin=a.so -B tools -specs=a -wrapper gdb @more -Wl,-x -Wp,-MD,a -o -Iout -Xclang -load \
             -Xclang -DA -D @more -U@more -include-pch a --config a -fpass-plugin=a.so -MF -DB -std=@more",
        );
        assert_eq!(found.flags, [""; 0]);
        assert!(found.notes[0].contains("-fplugin=a.so -B -specs=a -wrapper @more"), "{:?}", found.notes);
        assert_eq!(filtered("-include @more").flags, ["-include/p/build/@more"]);
    }

    #[test]
    fn a_cross_compiler_is_translated() {
        let found =
            filtered("/opt/arm-none-eabi-gcc -mcpu=cortex-m4 -isystem /opt/arm-none-eabi/include -DA a.c");
        assert!(found.flags.join(" ").contains("-DA -funsigned-char -m32"), "{:?}", found.flags);
        assert!(!found.flags.concat().contains("-isystem"));
        assert!(found.notes.len() == 1 && found.notes[0].starts_with("code for arm-none-eabi"));
        assert!(filtered("avr-gcc a.c").notes[0].contains("16-bit int"));
        assert!(
            !filtered("clang --target=riscv64-unknown-elf -fsigned-char").flags.concat().contains("unsigned")
        );
    }

    #[test]
    fn a_processor_brings_its_intrinsics_and_a_precompiled_header_its_text() {
        assert_eq!(filtered("cc -march=x86-64-v2 -march=armv8-a").flags, ["-msse4.2", "-mpopcnt"]);
        let by_cmake = "clang -Xclang -include-pch -Xclang /p/a.h.pch -Xclang -include -Xclang /p/a.h";
        for command in [by_cmake, "clang -include-pch ../a.h.pch", "gcc -Winvalid-pch -include ../a.h"] {
            assert_eq!(filtered(command).flags, ["-include/p/a.h"], "{command}");
        }
    }

    #[test]
    fn macros_that_are_handed_to_the_preprocessor_are_kept() {
        assert_eq!(filtered("cc -Wp,-D,A=1,-MD,a.d,-UB,-D_FORTIFY_SOURCE=2").flags, ["-DA=1", "-UB"]);
    }
}
