//! Shows a checked edit, and applies it if the user says so.

use std::collections::HashMap;
use std::path::Path;

use serde_json::{Value, json};
use tower_lsp::lsp_types::{MessageActionItem, MessageType, TextEdit};

use super::anchor::real_path;
use super::own_files::{self, Contents};
use super::session::Session;
use super::text::Text;
use crate::report::patch;
use crate::source::syntax::{Edit, apply_edits};

pub struct Offer<'a> {
    pub title: &'a str,
    pub notes: &'a [String],
    pub path: &'a Path,
    pub before: &'a str,
    pub edits: &'a [Edit],
}

/// `None` unless `now` is the very text that the edits were checked on.
pub fn in_buffer(before: &str, edits: &[Edit], now: &str) -> Option<Vec<TextEdit>> {
    let mark = before.len() - before.trim_start_matches('\u{feff}').len();
    let text = (now == &before[mark..]).then(|| Text::new(now))?;
    let mut edits = edits.to_vec();
    edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
    let placed =
        |edit: Edit| TextEdit::new(text.range(&(edit.range.start - mark..edit.range.end - mark)), edit.text);
    Some(edits.into_iter().map(placed).collect())
}

pub async fn make(session: &Session, offer: Offer<'_>) -> Result<Value, String> {
    let Offer { title, notes, path, before, edits } = offer;
    let diff = patch::unified(path, before, &apply_edits(before, edits.to_vec()));
    let changes = diff.lines().skip(2).filter(|line| line.starts_with(['+', '-']));
    let lines = notes.iter().map(String::as_str).chain(changes);
    let preview = lines.fold(format!("disprove: {title}"), |all, line| all + "\n" + line);
    let apply = MessageActionItem { title: "Apply".into(), properties: HashMap::new() };
    let answer = session.client.show_message_request(MessageType::INFO, preview, Some(vec![apply])).await;
    let (uri, path, is_wanted) =
        (own_files::uri(session, path), real_path(path), matches!(answer, Ok(Some(_))));
    if is_wanted {
        let now = Contents::read(session, &path)?;
        let edits = in_buffer(before, edits, now.text.as_deref().unwrap_or_default());
        let edits =
            edits.ok_or("The file has changed since the edit was checked. Save it, and ask again.")?;
        own_files::apply(session, &uri, &path, &now, edits).await?;
    }
    Ok(json!({"uri": uri, "title": title, "diff": diff, "applied": is_wanted}))
}
