//! Frames and videos. `.ci/read_outputs.py` has other programs read them too.

use crate::harness::*;

#[test]
fn frames_hold_the_moved_body_and_replace_those_of_an_earlier_run() {
    let sandbox = Sandbox::new();
    sandbox.run(BEAM, &["output.frames=vtu", "output.every=5"]).succeeds();
    assert_eq!(sandbox.read("out/frames.pvd").matches("<DataSet").count(), 3);
    let measure = |file: &str| {
        sandbox.stiffstep(&["mesh", file, "--json"]).succeeds().json()["measure"].as_f64().unwrap()
    };
    assert_near(measure("out/frames/frame-00002.vtu"), sandbox.table("history.csv").last("volume"), 1e-12);
    sandbox
        .write("out/frames/notes.txt", "mine")
        .run(BEAM, &["output.frames=obj", "output.every=10"])
        .succeeds();
    assert_near(measure("out/frames/frame-00000.obj"), 0.56, 1e-12);
    let exists = ["frames/frame-00002.vtu", "frames.pvd", "frames/frame-00001.obj", "frames/notes.txt"]
        .map(|name| sandbox.path(&format!("out/{name}")).exists());
    assert_eq!(exists, [false, false, true, true]);
}

#[test]
fn a_video_shows_solids_and_bonds_with_the_same_bytes_on_any_threads() {
    let network =
        "[network.n]\npoints = [[0, 0.5, 0], [0.5, 0.5, 0]]\nmasses = 1\nbonds = [[0, 1]]\nstiffness = 100\n";
    let sandbox = Sandbox::new();
    sandbox.write(
        "case.toml",
        [BEAM, network, "[output]\nvideo = { size = [160, 120], color = 'stress' }"].concat(),
    );
    let [one, two] = ["1", "2"].map(|threads| {
        sandbox.stiffstep(&["run", "case.toml", "--out", "out", "--threads", threads]).succeeds();
        ["video.mp4", "video.gif", "contact-sheet.png"]
            .map(|name| std::fs::read(sandbox.path(&format!("out/{name}"))).unwrap())
    });
    assert!(one == two && !sandbox.path("out/video.reel").exists());
    let mut decoder = gif::DecodeOptions::new().read_info(&one[1][..]).unwrap();
    let pictures: Vec<Vec<u8>> =
        std::iter::from_fn(|| decoder.read_next_frame().unwrap().map(|frame| frame.buffer.to_vec()))
            .collect();
    assert!(pictures.len() == 11 && pictures[0] != pictures[10]);
}

#[test]
fn a_run_that_explodes_still_gets_its_video_alone_and_side_by_side() {
    let (sandbox, output) = (Sandbox::new(), "[output]\nevery = 4\nvideo = { size = [128, 64] }\n");
    sandbox.run(&[BEAM, output].concat(), &["time.integrator=verlet"]).fails(1, &["diverged"]);
    assert!(sandbox.read("out/report.html").contains("video.mp4"));
    sandbox
        .run(&[BEAM, output, "[study]\nkind = 'compare'\nintegrators = ['verlet', 'bdf2']"].concat(), &[])
        .succeeds();
    assert!(
        ["video.mp4", "verlet/video.mp4", "contact-sheet.png"]
            .iter()
            .all(|name| sandbox.path(&format!("out/{name}")).exists())
    );
    sandbox
        .run(&[BEAM, output].concat(), &["output.video.size=[101, 64]"])
        .fails(2, &["output.video.size", "even"]);
}
