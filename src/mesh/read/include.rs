//! `*INCLUDE`, as Abaqus and Vega have it.

use super::cursor::{Cursor, text};
use super::{Companions, Source, unwrap};
use crate::error::Result;
use std::path::{Path, PathBuf};

const MOST_FILES: usize = 200;

pub struct Includes<'a> {
    companions: &'a Companions<'a>,
    comment: &'static str,
    opened: Vec<PathBuf>,
}

impl<'a> Includes<'a> {
    pub fn new(companions: &'a Companions, comment: &'static str) -> Self {
        Self { companions, comment, opened: Vec::new() }
    }

    /// Elements may have come from another file, and a line number would then mislead.
    pub fn forget_lines(self, source: &mut Source) {
        if !self.opened.is_empty() {
            source.lines.clear();
        }
    }

    /// Calls `visit` with each line of a file, and of those that it includes.
    pub fn visit_lines(
        &mut self,
        path: &Path,
        bytes: &[u8],
        visit: &mut dyn FnMut(Cursor) -> Result<()>,
    ) -> Result<()> {
        let mut cursor = Cursor::new(path, bytes, self.comment);
        while let Some(line) = cursor.next_line() {
            if !line.rest.get(..8).is_some_and(|start| start.eq_ignore_ascii_case(b"*include")) {
                visit(line)?;
                continue;
            }
            let argument = text(&line.rest[8..]).replace('\\', "/");
            let name = argument.rsplit('=').next().unwrap_or_default().trim().trim_matches('"');
            // Among saved results, an included file lies beside its mesh.
            let beside =
                |cause| (self.companions)(name.rsplit('/').next().unwrap_or_default()).map_err(|_| cause);
            let (path, bytes) = (self.companions)(name).or_else(beside).map_err(|cause| line.fault(cause))?;
            if self.opened.contains(&path) || self.opened.len() == MOST_FILES {
                return Err(line.fault(format_args!(
                    "a file may be included only once, and there may be {MOST_FILES} in all"
                )));
            }
            self.opened.push(path.clone());
            self.visit_lines(&path, &unwrap(&path, &bytes)?, visit)?;
        }
        Ok(())
    }
}
