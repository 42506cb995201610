//! The most strained state, to and from its stored form.

use super::cracks::{export_cracks, import_cracks};
use super::physical::StoredStrainPeak;
use super::{FileNumbering, Misfit};
use crate::scene::Scene;
use crate::sim::strain_peak::StrainPeak;

/// `whole` is the uncracked scene, and `latest` has all the cracks so far.
pub fn export_strain_peak(whole: &Scene, latest: &Scene, peak: &StrainPeak) -> StoredStrainPeak {
    let is_latest = peak.state.displacement.len() == latest.model.dofs();
    let earlier = peak.cracks.as_ref().filter(|_| !is_latest).map(|cracks| whole.cracked(cracks));
    let scene = if is_latest { latest } else { earlier.as_ref().unwrap_or(whole) };
    StoredStrainPeak {
        energy: peak.energy,
        state: FileNumbering::new(whole, scene).export_state(&peak.state),
        cracks: peak.cracks.as_ref().map(|cracks| export_cracks(whole, cracks)),
        release_time: peak.release_time,
    }
}

pub fn import_strain_peak(whole: &Scene, stored: &StoredStrainPeak) -> Result<StrainPeak, Misfit> {
    let cracks = stored.cracks.as_ref().map(|cracks| import_cracks(whole, cracks)).transpose()?;
    let cracked = cracks.as_ref().map(|cracks| whole.cracked(cracks));
    let state = FileNumbering::new(whole, cracked.as_ref().unwrap_or(whole)).import_state(&stored.state)?;
    Ok(StrainPeak { energy: stored.energy, state, cracks, release_time: stored.release_time })
}
