//! VTK's datasets, in its legacy format and in XML: unstructured grids, polydata and structured grids.

mod cells;
mod lattice;
pub mod legacy;
mod legacy_labels;
pub mod xml;
mod xml_data;
mod xml_survey;

pub use cells::strip;
