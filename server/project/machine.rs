//! The machine that a cross compiler builds for, and the flags that make this machine's C like its.
//!
//! What no flag can do is asked of later steps by a macro, so that it goes wherever the flags go.

use std::path::Path;

use super::flags::Flags;

/// Its assembly and its attributes mean nothing here.
pub const FOREIGN: &str = "-D__disprove_foreign";
/// `int32_t` is a `long`, as newlib has it. `source/machine.h` tests this.
const LONG_INT32: &str = "-D__disprove_long_int32";
const UNLIKE: &str = "-D__disprove_unlike=";

const LAUNCHERS: [&str; 4] = ["ccache", "sccache", "distcc", "icecc"];
const INTEL_32: &str = "i386 i486 i586 i686";
/// Any other counts only in a name of several parts, since `musl-gcc` is no cross compiler.
const KNOWN: &str = "arm thumb aarch64 riscv xtensa powerpc ppc s390 mips avr msp430";
/// The cores whose names start so, with the version and the macro of their architecture.
const CORTEX_M: [(&str, u32, &str); 5] = [
    ("23", 8, "8M_BASE"),
    ("33 35 52 55 85", 8, "8M_MAIN"),
    ("0 1", 6, "6M"),
    ("3", 7, "7M"),
    ("4 7", 7, "7EM"),
];

/// How the C of a machine differs from what is compiled here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unlike {
    Int,
    Long,
    Pointers,
    ByteOrder,
    Unknown,
    /// No flag stands for it, since it depends on the code.
    RareTypes,
}

impl Unlike {
    const ALL: [Self; 5] = [Self::Int, Self::Long, Self::Pointers, Self::ByteOrder, Self::Unknown];

    pub fn among(flags: &[String]) -> Option<Self> {
        Self::ALL.into_iter().find(|unlike| flags.contains(&unlike.flag()))
    }

    fn flag(self) -> String {
        format!("{UNLIKE}{self:?}")
    }

    /// As the end of "the target".
    pub fn words(self) -> &'static str {
        match self {
            Self::Int => "has a 16-bit int",
            Self::Long => "has the types of Windows, with a 32-bit long",
            Self::Pointers => "has 32-bit pointers, for which gcc-multilib is missing",
            Self::ByteOrder => "is big-endian",
            Self::RareTypes => "may have another `wchar_t`, `int_fast8_t` or layout of unnamed bit-fields",
            Self::Unknown => "is not one that disprove knows",
        }
    }
}

pub(super) struct Machine<'a> {
    /// Such as `arm-none-eabi`.
    pub name: String,
    is_clang: bool,
    words: &'a [String],
}

impl<'a> Machine<'a> {
    /// `None` when the command builds for this machine.
    pub fn named_in(words: &'a [String]) -> Option<Self> {
        let file_name = |word: &'a String| word.rsplit(['/', '\\']).next().unwrap_or_default();
        let compiler = words.iter().map(file_name).find(|name| !LAUNCHERS.contains(name)).unwrap_or_default();
        let from_compiler =
            ["-gcc", "-clang", "-cc"].iter().find_map(|end| Some(compiler.split_once(end)?.0));
        let from_flag = words.iter().enumerate().find_map(|(index, word)| match word.as_str() {
            "-target" => words.get(index + 1).map(String::as_str),
            _ => word.strip_prefix("--target="),
        });
        let is_arm = words.iter().any(|word| word.starts_with("-mcpu=cortex-m") || word == "-mthumb");
        let name = from_flag.or(from_compiler).or(is_arm.then_some("arm"))?.to_owned();
        let machine = Self { name, is_clang: compiler.contains("clang"), words };
        let is_named =
            from_flag.is_some() || machine.is_one_of(KNOWN) || machine.has_part("elf linux mingw none");
        let is_ours = machine.name.starts_with(std::env::consts::ARCH) && !machine.is_windows();
        (is_named && !is_ours).then_some(machine)
    }

    /// Whether a flag only says which machine it is.
    pub fn reads(flag: &str) -> bool {
        let starts = "-mcpu= -mthumb -mabi= -mfpu= -mfloat-abi= -mmcu= -mlittle-endian -mbig-endian -target --target= \
                      -fno-short-enums";
        starts.split(' ').any(|start| flag.starts_with(start))
    }

    fn is_one_of(&self, families: &str) -> bool {
        families.split(' ').any(|family| self.name.starts_with(family))
    }

    fn has_part(&self, starts: &str) -> bool {
        self.name.split('-').skip(1).any(|part| starts.split(' ').any(|start| part.starts_with(start)))
    }

    fn option(&self, start: &str) -> Option<&str> {
        self.words.iter().rev().find_map(|word| word.strip_prefix(start))
    }

    fn is_windows(&self) -> bool {
        self.has_part("mingw windows")
    }

    fn is_arm_32(&self) -> bool {
        self.is_one_of("arm thumb") && !self.is_one_of("arm64")
    }

    fn is_32_bit(&self) -> bool {
        let family = self.name.split('-').next().unwrap_or_default();
        // One compiler builds for RISC-V of either width.
        match (self.option("-mabi="), self.option("-march=rv")) {
            _ if self.is_one_of("avr msp430") => false,
            (Some(abi), _) if abi.starts_with("ilp32") || abi.starts_with("lp64") => abi.starts_with("ilp32"),
            (_, Some(width)) => width.starts_with("32"),
            _ => !family.contains("64") && family != "s390x",
        }
    }

    fn unlike(&self, can_build_32_bit: bool) -> Option<Unlike> {
        let family = self.name.split('-').next().unwrap_or_default();
        let says_little = family.ends_with("el") || family.ends_with("le") || self.option("-EL").is_some();
        let says_big =
            family.ends_with("eb") || family.ends_with("_be") || self.option("-mbig-endian").is_some();
        Some(match () {
            _ if self.is_one_of("avr msp430") => Unlike::Int,
            _ if self.is_windows() => Unlike::Long,
            _ if says_big || (self.is_one_of("powerpc ppc s390 mips") && !says_little) => Unlike::ByteOrder,
            _ if !self.is_one_of(KNOWN) && !self.is_one_of(INTEL_32) => Unlike::Unknown,
            _ if self.is_32_bit() && !can_build_32_bit => Unlike::Pointers,
            _ => return None,
        })
    }

    /// Those that its compiler defines, where they can take the place of this machine's.
    fn macros(&self) -> String {
        let mut all = String::new();
        if self.is_arm_32() {
            all += "-D__arm__ -D__ARMEL__ -D__ARM_EABI__ -D__VFP_FP__ ";
            all += match (self.option("-mfloat-abi="), self.option("-mfpu=")) {
                (Some("hard" | "softfp"), Some(unit)) if !unit.contains("-sp") => "-D__ARM_FP=14 ",
                (Some("hard" | "softfp"), _) => "-D__ARM_FP=4 ",
                _ => "-D__SOFTFP__ ",
            };
            let core = self.option("-mcpu=cortex-m").unwrap_or_default();
            let is_it = |(starts, ..): &&(&str, _, _)| starts.split(' ').any(|start| core.starts_with(start));
            if let Some((_, version, name)) = CORTEX_M.iter().find(is_it) {
                all += &format!(
                    "-D__ARM_ARCH={version} -D__ARM_ARCH_{name}__ -D__ARM_ARCH_PROFILE=77 -D__thumb__ "
                );
            }
        } else if self.is_one_of("riscv") {
            all += "-D__riscv -D__riscv_xlen=32 ";
        }
        all += "-U__i386__ -U__i386 -Ui386";
        all + if self.has_part("linux") {
            ""
        } else {
            " -U__linux__ -U__linux -Ulinux -U__unix__ -U__unix -Uunix"
        }
    }

    pub fn stand_in(&self, result: &mut Flags) {
        let can_build_32_bit = cfg!(target_arch = "x86_64")
            && ["/usr/lib32/libc.so", "/usr/lib/i386-linux-gnu/libc.so"]
                .iter()
                .any(|it| Path::new(it).exists());
        let (is_intel, unlike) =
            (self.is_one_of(INTEL_32) || self.is_one_of("x86"), self.unlike(can_build_32_bit));
        let is_narrowed = self.is_32_bit() && can_build_32_bit && unlike != Some(Unlike::Unknown);
        let is_bare_gcc = !self.is_clang && !self.has_part("linux");
        let has_unsigned_char = self.is_one_of(KNOWN) && !self.is_one_of("mips avr msp430 arm64");
        let types = [
            (
                "-funsigned-char",
                has_unsigned_char && !result.flags.iter().any(|it| it.ends_with("signed-char")),
            ),
            ("-m32", is_narrowed),
            // It also moves the fields of the C library's structs, which code for Linux uses.
            ("-malign-double", is_narrowed && !is_intel && !self.has_part("linux")),
            ("-fshort-enums", self.is_arm_32() && is_bare_gcc && self.option("-fno-short-enums").is_none()),
        ];
        let types: Vec<&str> =
            types.into_iter().filter_map(|(flag, applies)| applies.then_some(flag)).collect();
        let with = if types.is_empty() { String::new() } else { format!(" with {}", types.join(" ")) };
        let caveat = unlike.map(|it| format!(". The target {}, so its own faults are not seen", it.words()));
        result.notes.push(format!(
            "code for {} is checked on this machine{with}{}",
            self.name,
            caveat.unwrap_or_default()
        ));

        // The project's own macros come later, and so win.
        let macros = if is_narrowed && !is_intel { self.macros() } else { String::new() };
        result.flags.splice(0..0, macros.split_whitespace().map(str::to_owned));
        let has_long_int32 = is_narrowed && is_bare_gcc && self.is_one_of("arm thumb riscv");
        let asked = [(!is_intel).then_some(FOREIGN), has_long_int32.then_some(LONG_INT32)];
        result.flags.extend(types.into_iter().chain(asked.into_iter().flatten()).map(str::to_owned));
        result.flags.extend(unlike.map(Unlike::flag));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_macros_say_whether_there_is_a_unit_for_floats() {
        for (flags, wanted) in [
            ("", "-D__SOFTFP__"),
            ("-mfloat-abi=hard -mfpu=fpv4-sp-d16", "FP=4"),
            ("-mfloat-abi=softfp -mfpu=fpv5-d16", "FP=14"),
        ] {
            let words = shlex::split(&format!("arm-none-eabi-gcc {flags}")).unwrap();
            assert!(Machine::named_in(&words).unwrap().macros().contains(wanted), "{flags}");
        }
    }

    #[test]
    fn each_command_gives_its_width_and_what_cannot_be_matched() {
        for (command, expected) in [
            ("musl-gcc", None),
            ("x86_64-linux-gnu-gcc-12", None),
            ("ccache /opt/arm-none-eabi-gcc", Some((true, None))),
            ("clang -mcpu=cortex-m0", Some((true, None))),
            ("i686-linux-gnu-gcc", Some((true, None))),
            ("riscv64-unknown-elf-gcc -march=rv32imac", Some((true, None))),
            ("riscv32-unknown-elf-gcc -mabi=lp64", Some((false, None))),
            ("mipsel-linux-gnu-gcc", Some((true, None))),
            ("mips-linux-gnu-gcc", Some((true, Some(Unlike::ByteOrder)))),
            ("arm-none-eabi-gcc -mbig-endian", Some((true, Some(Unlike::ByteOrder)))),
            ("avr-gcc", Some((false, Some(Unlike::Int)))),
            ("clang -target x86_64-pc-windows-msvc", Some((false, Some(Unlike::Long)))),
            ("rl78-elf-gcc", Some((true, Some(Unlike::Unknown)))),
        ] {
            let words = shlex::split(command).unwrap();
            assert_eq!(
                Machine::named_in(&words).map(|it| (it.is_32_bit(), it.unlike(true))),
                expected,
                "{command}"
            );
        }
    }
}
