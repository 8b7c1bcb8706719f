//! The linked sources that have been read. In one run of a command, many files link the same ones.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use dashmap::DashMap;
use tokio::sync::OnceCell;

use crate::source::comments::Clause;
use crate::source::preprocess::{Front, SourceError};
use crate::source::translation::Translation;

const MOST_KEPT: usize = 128;

pub(super) type Reading = (Arc<Translation>, Vec<Clause>);

static KEPT: OnceLock<DashMap<blake3::Hash, Arc<OnceCell<Reading>>>> = OnceLock::new();

/// Only for a command that ends: a later edit of a header is not seen.
pub fn share_readings() {
    KEPT.get_or_init(DashMap::new);
}

pub(super) async fn read(
    front: Front<'_>,
    path: &Path,
    text: &[u8],
    flags: &[String],
) -> Result<Reading, SourceError> {
    let afresh = async || {
        let (source, clauses) = front.read(path, text, flags, true).await?;
        Ok((Arc::new(source), clauses))
    };
    let Some(kept) = KEPT.get() else { return afresh().await };
    if kept.len() > MOST_KEPT {
        kept.clear();
    }
    let key = blake3::hash(&[format!("{:?}", (front.compiler, path, flags)).as_bytes(), text].concat());
    let reading = kept.entry(key).or_default().clone();
    reading.get_or_try_init(afresh).await.cloned()
}
