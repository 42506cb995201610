//! Tests of the product as users meet it. They are one program, so that it is linked once.

mod bad_input;
mod bundled;
mod command;
mod extension;
mod harness;
mod physics;
mod reference;
mod results;
mod solver;
mod stability;
mod warnings;
