//! Tests of the product as users meet it. They are one program, so that it is linked once.

mod adaptive;
mod bad_input;
mod bad_lab_input;
mod batch;
mod bundled;
mod checkpoints;
mod command;
mod contact;
mod extension;
mod fracture;
mod frames;
mod harness;
mod inversion;
mod meshes;
mod modelling;
mod modes;
mod physics;
mod plasticity;
mod reference;
mod results;
mod schemes;
mod solver;
mod stability;
mod statics;
mod studies;
mod warnings;
