//! Decides which compiler flags of a project we pass on. Only listed flags get through, so a project
//! can never make the compiler run a program, load a plugin or write a file.
//!
//! Each flag comes out as one word, with an absolute path.

use std::path::Path;

use super::absolute;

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

const LAUNCHERS: [&str; 4] = ["ccache", "sccache", "distcc", "icecc"];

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
        } else if KEPT.contains(&word.as_str()) || word.strip_prefix("-m").is_some_and(is_feature) {
            result.flags.push(word);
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

/// The machine that a cross compiler builds for.
struct Machine {
    /// Such as `arm-none-eabi`.
    name: String,
}

impl Machine {
    const FAMILIES: &str = "arm thumb aarch64 riscv xtensa powerpc ppc s390 mips avr msp430";

    fn named_in(words: &[String]) -> Option<Self> {
        let file_name = |word: &String| word.rsplit(['/', '\\']).next().unwrap_or_default().to_owned();
        let compiler = words.iter().map(file_name).find(|name| !LAUNCHERS.contains(&name.as_str()));
        let from_compiler = compiler
            .and_then(|name| Some(name.split_once("-gcc").or(name.split_once("-clang"))?.0.to_owned()));
        let from_flag = words.iter().enumerate().find_map(|(index, word)| match word.as_str() {
            "-target" => words.get(index + 1).cloned(),
            _ if word.starts_with("-mcpu=cortex-m") || word == "-mthumb" => {
                from_compiler.clone().or(Some("arm".into()))
            }
            _ => word.strip_prefix("--target=").map(str::to_owned),
        });
        let machine = Self { name: from_flag.or(from_compiler)? };
        (machine.is_one_of(Self::FAMILIES) && !machine.name.starts_with(std::env::consts::ARCH))
            .then_some(machine)
    }

    fn is_one_of(&self, families: &str) -> bool {
        families.split(' ').any(|family| self.name.starts_with(family))
    }

    /// Makes the host's types as much like this machine's as flags can.
    fn stand_in(&self, result: &mut Flags) {
        let is_16_bit = self.is_one_of("avr msp430");
        let is_32_bit = !is_16_bit && !self.name.contains("64") && !self.is_one_of("s390x");
        let can_build_32_bit = cfg!(target_arch = "x86_64")
            && ["/usr/lib32/libc.so", "/usr/lib/i386-linux-gnu/libc.so"]
                .iter()
                .any(|file| Path::new(file).exists());
        let mut added = Vec::new();
        if !self.is_one_of("mips avr msp430 arm64")
            && !result.flags.iter().any(|flag| flag.ends_with("signed-char"))
        {
            added.push("-funsigned-char");
        }
        if is_32_bit && can_build_32_bit {
            added.push("-m32");
        }
        let with = if added.is_empty() { String::new() } else { format!(" with {}", added.join(" ")) };
        let caveat = match () {
            _ if is_16_bit => ". Faults that need its 16-bit int are not seen",
            _ if is_32_bit && !can_build_32_bit => ". Here long and pointers have 64 bits",
            _ => "",
        };
        result.notes.push(format!("code for {} is checked on this machine{with}{caveat}", self.name));
        result.flags.extend(added.into_iter().map(str::to_owned));
    }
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
        assert_eq!(found.flags[..2], ["-DA", "-funsigned-char"]);
        assert!(
            found.notes[0].starts_with("code for arm-none-eabi")
                && found.notes[1].ends_with("-mcpu=cortex-m4")
        );
        assert!(filtered("avr-gcc a.c").notes[0].contains("16-bit int"));
        assert_eq!(filtered("clang --target=riscv64-unknown-elf -fsigned-char").flags, ["-fsigned-char"]);
    }
}
