//! Every mesh reader, since they are chosen by content, and the splitting of cells.
//! docs/meshes.md has the command.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // What follows the mark is the `.ele` file, or an included one.
    let mark = bytes.windows(3).rposition(|window| window == b"@@@");
    let (mesh, companion) = mark.map_or((bytes, &[][..]), |mark| (&bytes[..mark], &bytes[mark + 3..]));
    let _ = stiffstep::benchmark::read_mesh(mesh, companion);
});
