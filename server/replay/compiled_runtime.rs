//! The C runtime, compiled. It depends on no user's code, so it is kept between runs.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use super::ReplayError;
use crate::harness::world;
use crate::reason::{Code, Reason};
use crate::tools::cc::{CompileError, Compiler};
use crate::tools::process::Limits;

pub(super) const RUNTIME: &[(&str, &str)] = &[
    ("primitives.h", include_str!("../harness/primitives.h")),
    ("runtime.h", include_str!("runtime/runtime.h")),
    ("runtime.c", include_str!("runtime/runtime.c")),
    ("server.c", include_str!("runtime/server.c")),
    ("draws.c", include_str!("runtime/draws.c")),
    ("invent.c", include_str!("runtime/invent.c")),
    ("registers.c", include_str!("runtime/registers.c")),
    ("coverage.c", include_str!("runtime/coverage.c")),
    ("steering.h", include_str!("runtime/steering.h")),
    ("mend.c", include_str!("runtime/mend.c")),
    ("texts.c", include_str!("runtime/texts.c")),
    ("heap.c", include_str!("runtime/heap.c")),
    ("failures.c", include_str!("runtime/failures.c")),
    ("world.c", include_str!("runtime/world.c")),
    ("facts.c", world::FACTS),
    (world::PARTS[0].file, world::PARTS[0].text),
    (world::PARTS[1].file, world::PARTS[1].text),
    (world::PARTS[2].file, world::PARTS[2].text),
    (world::PARTS[3].file, world::PARTS[3].text),
    ("native.h", include_str!("../harness/native.h")),
    ("examination.h", include_str!("runtime/examination.h")),
    ("examine.c", include_str!("runtime/examine.c")),
    ("unset.c", include_str!("runtime/unset.c")),
    ("show.c", include_str!("runtime/show.c")),
    ("leaks.c", include_str!("runtime/leaks.c")),
    ("hangs.c", include_str!("runtime/hangs.c")),
    ("fields.c", include_str!("runtime/fields.c")),
    ("locks.c", include_str!("runtime/locks.c")),
    ("fuzzer.c", include_str!("runtime/fuzzer.c")),
    ("marker.c", include_str!("runtime/marker.c")),
];

/// Each object, with its source and the macro that it is compiled with.
const OBJECTS: [(&str, &str, &str); 3] = [
    ("runtime.o", "runtime.c", "-DEND="),
    ("first.o", "marker.c", "-DEND=first"),
    ("last.o", "marker.c", "-DEND=last"),
];
/// Holds the compiler's answer, so that a build need not start the compiler to ask.
const LIBRARIES: &str = "libraries";

pub struct CompiledRuntime {
    /// Where the objects are.
    pub folder: PathBuf,
    /// The compiler's own, which the sandbox must let a program read.
    pub libraries: Option<PathBuf>,
}

impl CompiledRuntime {
    pub async fn get(
        compiler: &Compiler,
        is_32_bit: bool,
        scratch: &Path,
        limits: Limits,
    ) -> Result<Self, ReplayError> {
        let kept = kept_folder(compiler, is_32_bit);
        if let Some(runtime) = kept.as_deref().and_then(Self::read) {
            return Ok(runtime);
        }
        compile(compiler, is_32_bit, scratch, limits).await?;
        let libraries = compiler.library_folder(scratch, limits).await;
        std::fs::write(
            scratch.join(LIBRARIES),
            libraries.clone().unwrap_or_default().as_os_str().as_bytes(),
        )?;
        let mut names = OBJECTS.iter().map(|(object, ..)| *object).chain([LIBRARIES]);
        let keep_all = |kept: PathBuf| names.try_for_each(|name| keep(&scratch.join(name), &kept.join(name)));
        if let Some(Err(error)) = kept.map(keep_all) {
            tracing::debug!("the runtime is not kept: {error}");
        }
        Ok(Self { folder: scratch.to_owned(), libraries })
    }

    /// `None` unless it is whole.
    fn read(folder: &Path) -> Option<Self> {
        for (object, ..) in OBJECTS {
            object::File::parse(&*std::fs::read(folder.join(object)).ok()?).ok()?;
        }
        let named = std::fs::read(folder.join(LIBRARIES)).ok()?;
        let libraries = (!named.is_empty()).then(|| PathBuf::from(OsString::from_vec(named)));
        libraries.as_deref().is_none_or(Path::is_dir).then(|| Self { folder: folder.to_owned(), libraries })
    }
}

fn kept_folder(compiler: &Compiler, is_32_bit: bool) -> Option<PathBuf> {
    let mut key = blake3::Hasher::new();
    key.update(format!("{} {is_32_bit}", compiler.identity()).as_bytes());
    RUNTIME.iter().for_each(|(_, text)| _ = key.update(text.as_bytes()));
    Some(dirs::cache_dir()?.join("disprove/runtime").join(&key.finalize().to_hex()[..16]))
}

async fn compile(
    compiler: &Compiler,
    is_32_bit: bool,
    scratch: &Path,
    limits: Limits,
) -> Result<(), ReplayError> {
    for (name, text) in RUNTIME {
        std::fs::write(scratch.join(name), text)?;
    }
    let flags = [
        "-c",
        "-O2",
        "-std=gnu11",
        "-fno-omit-frame-pointer",
        "-fno-pie",
        "-fno-common",
        "-fno-stack-protector",
        "-U_FORTIFY_SOURCE",
        "-fasynchronous-unwind-tables",
    ];
    let machine = if is_32_bit { &["-m32", "-msse2", "-mfpmath=sse"][..] } else { &[] };
    for (object, source, end) in OBJECTS {
        let compiled =
            compiler.run([&flags[..], machine, &[end, source, "-o", object]].concat(), scratch, limits).await;
        compiled.map_err(|error| match error {
            CompileError::Rejected(error) => ReplayError::Other(Reason::new(
                Code::ToolFailed,
                format!("disprove's runtime does not build: {error}. `disprove doctor` tests the compiler"),
            )),
            other => other.into(),
        })?;
    }
    Ok(())
}

/// Copies a file so that another process sees all of it or none.
fn keep(from: &Path, to: &Path) -> std::io::Result<()> {
    let folder = to.parent().unwrap_or(to);
    std::fs::create_dir_all(folder)?;
    let copy = tempfile::NamedTempFile::new_in(folder)?;
    std::fs::copy(from, copy.path())?;
    Ok(copy.persist(to).map(drop)?)
}
