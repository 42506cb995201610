//! From the numbers that a file gives its nodes and groups to their places.

use super::{Cursor, Scalar, Source};
use crate::error::{Error, Result};
use std::collections::HashMap;

/// The group for each number of a format that marks its cells with numbers. 0 marks nothing.
#[derive(Default)]
pub struct Marks {
    places: HashMap<(&'static str, i64), usize>,
    latest: Option<((&'static str, i64), usize)>,
}

impl Marks {
    #[inline]
    pub fn group(&mut self, source: &mut Source, kind: &'static str, mark: i64) -> Option<usize> {
        if mark != 0 && self.latest.is_none_or(|(latest, _)| latest != (kind, mark)) {
            let place =
                *self.places.entry((kind, mark)).or_insert_with(|| source.group(&format!("{kind}-{mark}")));
            self.latest = Some(((kind, mark), place));
        }
        self.latest.filter(|_| mark != 0).map(|(_, place)| place)
    }
}

/// From a file's own numbers to places in order. Most files count without gaps, and need no table.
#[derive(Default)]
pub struct Numbering {
    first: i64,
    count: u32,
    scattered: Option<HashMap<i64, u32>>,
}

impl Numbering {
    pub fn consecutive(first: i64, count: usize) -> Self {
        Self { first, count: count as u32, scattered: None }
    }

    #[inline]
    pub fn push(&mut self, number: i64, at: &Cursor) -> Result<()> {
        if self.count == 0 {
            self.first = number;
        }
        if self.scattered.is_some() || number.checked_sub(self.first) != Some(self.count.into()) {
            let table = self.scattered.get_or_insert_with(|| {
                (0..self.count).map(|place| (self.first + i64::from(place), place)).collect()
            });
            if table.insert(number, self.count).is_some() {
                return Err(at.fault(format_args!("the number {number} is given twice")));
            }
        }
        self.count += 1;
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.count as usize
    }

    #[inline(always)]
    pub fn get(&self, number: i64) -> Option<u32> {
        match &self.scattered {
            None => Some(number.wrapping_sub(self.first) as u64)
                .filter(|&place| place < self.count.into())
                .map(|place| place as u32),
            Some(table) => table.get(&number).copied(),
        }
    }

    #[inline(always)]
    pub fn node(&self, number: i64, at: &Cursor) -> Result<u32> {
        self.get(number).ok_or_else(|| self.missing(number, at))
    }

    #[cold]
    fn missing(&self, number: i64, at: &Cursor) -> Error {
        match self.scattered {
            None => at.fault(format_args!(
                "node {number} is out of range: the mesh has {} nodes, numbered from {}",
                self.count, self.first
            )),
            Some(_) => at.fault(format_args!("node {number} is not among the mesh's nodes")),
        }
    }

    /// Fills `nodes` with the next `count` of `cursor`.
    #[inline(always)]
    pub fn read(
        &self,
        cursor: &mut Cursor,
        count: usize,
        scalar: Scalar,
        nodes: &mut Vec<u32>,
    ) -> Result<()> {
        nodes.clear();
        for _ in 0..count {
            nodes.push(self.node(cursor.int(scalar)?, cursor)?);
        }
        Ok(())
    }
}
