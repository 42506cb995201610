//! How the stages of a tableau fall into blocks, each of which depends only on itself and on earlier ones.

use crate::input::Fault;
use crate::solver::StageCoupling;
use faer::Mat;
use nalgebra::DMatrix;
use std::ops::Range;

/// An eigenvalue counts as zero below this fraction of the largest, and its real part below this fraction of itself.
const NEGLIGIBLE: f64 = 1e-4;

#[derive(Clone, Debug)]
pub struct StageBlock {
    pub stages: Range<usize>,
    /// Where it has more than one.
    pub coupling: Option<StageCoupling>,
}

/// The smallest blocks of the square matrix `a`. So the first stage of Lobatto IIIA, and the last of IIIB, are explicit.
pub fn stage_blocks(a: &[Vec<f64>]) -> Result<Vec<StageBlock>, Fault> {
    let (mut blocks, mut start, mut end) = (Vec::new(), 0, 0);
    for (index, row) in a.iter().enumerate() {
        end = end.max(index + 1).max(row.iter().rposition(|entry| *entry != 0.0).map_or(0, |last| last + 1));
        if end == index + 1 {
            blocks.push(StageBlock::new(a, start..end)?);
            start = end;
        }
    }
    Ok(blocks)
}

impl StageBlock {
    fn new(a: &[Vec<f64>], stages: Range<usize>) -> Result<Self, Fault> {
        let (first, count) = (stages.start, stages.len());
        let entry = |row: usize, column: usize| a[first + row][first + column];
        if count == 1 && entry(0, 0) < 0.0 {
            let cause = format!(
                "the diagonal entry {} is negative; it must be positive, or zero for an explicit stage",
                entry(0, 0)
            );
            return Err(Fault::new(format!("a.{first}"), cause));
        } else if count == 1 {
            return Ok(Self { stages, coupling: None });
        }
        let refuse = |cause: &str| {
            Fault::new(
                "a",
                format!("stages {} to {} are coupled, and their block of `a` {cause}", first + 1, stages.end),
            )
        };
        let roots =
            Mat::from_fn(count, count, entry).eigenvalues().map_err(|_| refuse("is too large in size"))?;
        let sizes = || roots.iter().map(|root| root.re.hypot(root.im));
        let (least, largest) = (sizes().fold(f64::INFINITY, f64::min), sizes().fold(0.0, f64::max));
        if least <= NEGLIGIBLE * largest {
            return Err(refuse(
                "is singular; a stage that needs no other must come before them, and one that no other needs after them",
            ));
        }
        if let Some((root, _)) = roots.iter().zip(sizes()).find(|(root, size)| root.re <= NEGLIGIBLE * size) {
            return Err(refuse(&format!(
                "has an eigenvalue whose real part is {:.4}; it must be positive, or some steps would have no solution",
                root.re
            )));
        }
        let coupling =
            StageCoupling::new(DMatrix::from_fn(count, count, entry), least.sqrt() * largest.sqrt());
        Ok(Self { stages, coupling: Some(coupling) })
    }
}
