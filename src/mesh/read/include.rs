//! Files that include others, as Abaqus, Nastran and Vega have them.

use super::cursor::{Cursor, text};
use super::{Companions, Source, unwrap};
use crate::error::Result;
use std::path::{Path, PathBuf};

const MOST_INCLUDES: usize = 1000;
const MOST_DEPTH: usize = 30;

pub struct Includes<'a> {
    companions: &'a Companions<'a>,
    /// The included files that are being read, the outermost first.
    open: Vec<PathBuf>,
    count: usize,
}

impl<'a> Includes<'a> {
    pub fn new(companions: &'a Companions) -> Self {
        Self { companions, open: Vec::new(), count: 0 }
    }

    /// Elements may have come from another file, and a line number would then mislead.
    pub fn forget_lines(self, source: &mut Source) {
        if self.count > 0 {
            source.lines.clear();
        }
    }

    /// Calls `read` with the path and the contents of the file that the line `at` names.
    pub fn follow(
        &mut self,
        name: &str,
        at: &Cursor,
        read: impl FnOnce(&mut Self, &Path, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let name = name.trim().trim_matches(['"', '\'']).replace('\\', "/");
        // Among saved results, an included file lies beside its mesh.
        let beside =
            |cause| (self.companions)(name.rsplit('/').next().unwrap_or_default()).map_err(|_| cause);
        let (path, bytes) = (self.companions)(&name).or_else(beside).map_err(|cause| at.fault(cause))?;
        if self.open.contains(&path) {
            return Err(at.fault("the file includes itself"));
        }
        if self.count == MOST_INCLUDES || self.open.len() == MOST_DEPTH {
            return Err(at.fault(format_args!(
                "files may be included {MOST_INCLUDES} times in all, and {MOST_DEPTH} deep"
            )));
        }
        self.count += 1;
        self.open.push(path.clone());
        read(self, &path, &unwrap(&path, &bytes)?)?;
        self.open.pop();
        Ok(())
    }

    /// Calls `visit` with each line of a file, and of those that its `*INCLUDE` lines name.
    pub fn visit_lines(
        &mut self,
        mut cursor: Cursor,
        visit: &mut dyn FnMut(Cursor) -> Result<()>,
    ) -> Result<()> {
        while let Some(line) = cursor.next_line() {
            if !line.rest.get(..8).is_some_and(|start| start.eq_ignore_ascii_case(b"*include")) {
                visit(line)?;
                continue;
            }
            let argument = text(&line.rest[8..]);
            let name = argument.rsplit('=').next().unwrap_or_default().trim_end().trim_end_matches(',');
            self.follow(name, &line, |includes, path, bytes| {
                includes.visit_lines(Cursor::new(path, bytes, line.comment), visit)
            })?;
        }
        Ok(())
    }
}
