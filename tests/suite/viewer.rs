//! The viewer's server and session, as a page meets them. `tests/browser/` drives the page itself.

use crate::clamps::{ROD, STRIP, WEIGHTLESS};
use crate::harness::*;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};
use tungstenite::{Message, WebSocket};

const PATIENCE: Duration = Duration::from_secs(120);

struct Server {
    process: Child,
    host: String,
    sandbox: Sandbox,
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

impl Server {
    fn new(experiment: &str, settings: &[&str]) -> Self {
        let sandbox = Sandbox::new();
        let mut command = sandbox.write("case.toml", experiment).command(&[
            "view",
            "case.toml",
            "--port",
            "0",
            "--no-open",
            "--json",
            "--out",
            "out",
        ]);
        let mut process = command
            .args(settings.iter().flat_map(|own| ["--set", own]))
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let url = serde_json::from_str::<Value>(&line).expect(&line)["url"].as_str().unwrap().to_owned();
        Self { process, host: url.trim_start_matches("http://").trim_end_matches('/').to_owned(), sandbox }
    }

    fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect(&self.host).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).and(stream.set_nodelay(true)).unwrap();
        stream
    }

    fn status(&self, request: &str) -> String {
        let (mut stream, mut line) = (self.connect(), [0; 12]);
        stream
            .write_all(format!("{request}\r\n\r\n").as_bytes())
            .and_then(|()| stream.read_exact(&mut line))
            .unwrap();
        String::from_utf8_lossy(&line[9..]).into_owned()
    }

    /// With no limit on its pace.
    fn page(&self) -> Page {
        let socket = tungstenite::client(format!("ws://{}/socket", self.host), self.connect()).unwrap().0;
        let mut page = Page {
            socket,
            shape: Value::Null,
            settings: Value::Null,
            refusals: 0,
            points: Vec::new(),
            is_asking: false,
        };
        page.send(json!({ "type": "pace", "pace": 0 }));
        page
    }
}

struct Page {
    socket: WebSocket<TcpStream>,
    /// The latest of each. The points are those of the first pane.
    shape: Value,
    settings: Value,
    points: Vec<[f32; 4]>,
    refusals: usize,
    is_asking: bool,
}

impl Page {
    fn send(&mut self, command: Value) {
        self.socket.send(command.to_string().into()).unwrap();
    }

    fn frame(&mut self) -> Value {
        if !std::mem::replace(&mut self.is_asking, true) {
            self.send(json!({ "type": "ready" }));
        }
        loop {
            match self.socket.read().unwrap() {
                Message::Text(text) if text.contains("\"refused\"") => self.refusals += 1,
                Message::Text(text) => self.settings = serde_json::from_str(&text).unwrap(),
                Message::Binary(bytes) => {
                    let (header, arrays) =
                        bytes[4..].split_at(u32::from_le_bytes(bytes[..4].try_into().unwrap()) as usize);
                    let header: Value = serde_json::from_slice(header).unwrap();
                    if header["type"] == "frame" {
                        let own = &arrays[..4 * header["sizes"][0].as_u64().unwrap() as usize];
                        (self.points, self.is_asking) =
                            (own.chunks(16).map(bytemuck::pod_read_unaligned).collect(), false);
                        return header;
                    } else if header["pane"] == 0 {
                        self.shape = header;
                    }
                }
                other => panic!("{other:?}"),
            }
        }
    }

    #[track_caller]
    fn until(&mut self, condition: impl Fn(&Self, &Value) -> bool) -> Value {
        let began = Instant::now();
        loop {
            let frame = self.frame();
            if condition(self, &frame) {
                return frame;
            }
            assert!(
                began.elapsed() < PATIENCE && frame["panes"][0]["stopped"].is_null(),
                "{frame} {}",
                self.settings["notice"]
            );
        }
    }

    /// Lets this much more time be simulated.
    #[track_caller]
    fn run_for(&mut self, seconds: f64) -> Value {
        let end = time(&self.frame()) + seconds;
        self.until(|_, frame| time(frame) >= end)
    }

    #[track_caller]
    fn choose(&mut self, integrator: &str, dt: f64, stiffness: f64) -> Value {
        let shape = self.shape["id"].clone();
        self.send(json!({ "type": "choose", "choice": { "integrators": [integrator], "dt": dt, "stiffness": stiffness } }));
        self.until(|page, _| page.shape["id"] != shape)
    }

    /// Of a body at rest, whose places count from its low corner.
    fn grab_and_move(&mut self, node: usize, offset: [f64; 3]) {
        self.send(json!({ "type": "grab", "rest": self.points[node][..3], "place": self.points[node][..3] }));
        self.send(json!({ "type": "drag", "offset": offset }));
        self.until(|_, frame| !frame["panes"][0]["held"].is_null());
    }
}

fn time(frame: &Value) -> f64 {
    frame["time"].as_f64().unwrap()
}

#[test]
fn it_serves_only_its_own_files_and_only_under_its_own_name() {
    let server = Server::new(BEAM, &[]);
    let (host, port) = (&server.host, server.host.rsplit(':').next().unwrap());
    assert!(host.starts_with("127.0.0.1:"));
    let upgrade = "Upgrade: websocket\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==";
    for (request, status) in [
        (format!("GET / HTTP/1.1\r\nHost: {host}"), "200"),
        (
            format!("GET /main.js?v=1 HTTP/1.1\r\nHost: localhost:{port}\r\nOrigin: http://localhost:{port}"),
            "200",
        ),
        (format!("GET /socket HTTP/1.1\r\nHost: {host}\r\nOrigin: http://{host}\r\n{upgrade}"), "101"),
        (format!("GET /socket HTTP/1.1\r\nHost: {host}\r\nOrigin: http://other.example\r\n{upgrade}"), "403"),
        (format!("GET /socket HTTP/1.1\r\nHost: {host}\r\nOrigin: null\r\n{upgrade}"), "403"),
        (format!("GET / HTTP/1.1\r\nHost: {host}\r\nOrigin: http://127.0.0.1:1"), "403"),
        (format!("GET / HTTP/1.1\r\nHost: other.example:{port}"), "403"),
        (format!("GET / HTTP/1.1\r\nHost: localhost.other.example:{port}"), "403"),
        ("GET / HTTP/1.1".to_owned(), "403"),
        (format!("GET /case.toml HTTP/1.1\r\nHost: {host}"), "404"),
        (format!("GET /../case.toml HTTP/1.1\r\nHost: {host}"), "404"),
        (format!("POST / HTTP/1.1\r\nHost: {host}"), "405"),
        ("nonsense".to_owned(), "400"),
    ] {
        assert_eq!(server.status(&request), status, "{request}");
    }
}

#[test]
fn it_says_why_it_cannot_start() {
    let (sandbox, taken) = (Sandbox::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = taken.local_addr().unwrap().port().to_string();
    let view = |options: &[&str]| {
        sandbox.write("case.toml", BEAM).stiffstep(&[&["view", "case.toml", "--no-open"], options].concat())
    };
    view(&["--port", &port]).fails(2, &[&format!("--port {port}"), "in use"]);
    view(&["--set", "solid.beam.young=-1"]).fails(2, &["solid.beam.young"]);
    view(&["--resume"]).fails(2, &["`view` does not take"]);
}

#[test]
fn bad_messages_are_refused_and_the_run_goes_on() {
    let server = Server::new(BEAM, &[]);
    let (mut page, mut greedy) = (server.page(), server.page());
    page.frame();
    let refused = [
        json!("play"),
        json!({ "type": "shutdown" }),
        json!({ "type": "drag", "offset": [1e300, 0, 0] }),
        json!({ "type": "grab", "rest": [0, 0], "place": [0, 0, 0] }),
        json!({ "type": "choose", "choice": { "integrators": [], "dt": 0.01, "stiffness": 1 } }),
        json!({ "type": "choose", "choice": { "integrators": ["rk4"], "dt": 0, "stiffness": 1 } }),
    ];
    refused.into_iter().for_each(|command| page.send(command));
    page.socket.send(Message::binary(vec![1, 2, 3])).and_then(|()| page.socket.send("{".into())).unwrap();
    page.send(json!({ "type": "resize", "length": 1_000_000, "factor": 1 }));
    page.send(json!({ "type": "choose", "choice": { "integrators": ["pbd"], "dt": 0.01, "stiffness": 1 } }));
    page.until(|page, _| {
        page.refusals == 8 && page.settings["notice"].as_str().unwrap().contains("pbd cannot step")
    });
    greedy.socket.send(" ".repeat(20_000).into()).unwrap();
    while greedy.socket.read().is_ok() {}
    assert_eq!(page.run_for(0.1)["panes"][0]["name"], "backward-euler");
}

#[test]
fn it_runs_the_real_solver_and_waits_for_no_page() {
    let server =
        Server::new(SPRING, &["network.spring.velocity=[1, 0, 0]", "time={ integrator = 'rk4', dt = 1e-3 }"]);
    let mut page = server.page();
    let frames: Vec<Value> = (0..5).map(|_| page.run_for(0.1)).collect();
    assert!((f64::from(page.points[1][0]) - 1.0 - 0.1 * (10.0 * time(&frames[4])).sin()).abs() < 1e-4);
    let before = page.frame()["steps"].as_u64().unwrap();
    std::thread::sleep(Duration::from_millis(300));
    page.frame();
    assert!(page.frame()["steps"].as_u64().unwrap() > before + 10);
}

#[test]
fn the_hand_is_a_spring_under_every_family() {
    for integrator in ["backward-euler", "linearized-euler", "tr-bdf2", "verlet", "projective", "xpbd"] {
        let time = format!("time={{ integrator = '{integrator}', dt = 0.002 }}");
        let server = Server::new(SPRING, &["network.spring.rayleigh.mass=20", &time]);
        let mut page = server.page();
        page.frame();
        page.grab_and_move(1, [0.7, 0.0, 0.0]);
        page.run_for(3.0);
        // The hand has 400 N/m for each of the 3 kg, against the spring's 200.
        assert_near(page.points[1][0].into(), 1.6, 1e-5);
        drop(page);
        let mut page = server.page();
        page.until(|page, _| (page.points[1][0] - 1.0).abs() < 1e-5);
    }
}

#[test]
fn a_quadratic_solid_is_drawn_and_dragged_by_all_its_nodes() {
    let cube = "gravity = [0, 0, 0]\n[solid.cube]\nbox = { size = [1, 1, 1], cells = [1, 1, 1] }\nyoung = 1e8\npoisson = 0.3\ndensity = 1000\nrayleigh.mass = 20\n";
    let server = Server::new(cube, &[]);
    let mut page = server.page();
    page.send(json!({ "type": "color", "color": "stress" }));
    page.send(json!({ "type": "wireframe", "wireframe": true }));
    // Each of 12 faces is four triangles, and each of 19 edges is two wires.
    page.until(|page, _| page.shape["sizes"][6] == 2 * 2 * 19);
    assert_eq!((&page.shape["nodes"], &page.shape["sizes"][1]), (&json!(27), &json!(3 * 4 * 12)));
    let middle = page.points.iter().position(|point| point[..3] == [1.0, 0.5, 0.5]).unwrap();
    page.grab_and_move(middle, [0.25, 0.0, 0.0]);
    page.run_for(2.0);
    assert_near(page.points[middle][0].into(), 1.25, 1e-4);
    assert!(page.points.iter().all(|point| point[3].is_finite()));
}

#[test]
fn the_hand_moves_hair_and_keeps_hold_of_what_it_tears_off() {
    let server = Server::new(
        THREAD,
        &[
            "strand.thread.to=[0, -10, 0]",
            "probe.tip.snap=true",
            "time={ integrator = 'dftl-carry', dt = 0.005 }",
        ],
    );
    let mut page = server.page();
    page.frame();
    page.grab_and_move(10, [5.0, 3.0, 0.0]);
    page.until(|page, _| page.points[10][0] > 4.5);
    let server = Server::new(SHEET, &["gravity=[0, 0, 0]", "cloth.sheet.tear=0.2"]);
    let mut page = server.page();
    page.frame();
    page.grab_and_move(48, [4.0, 0.0, 0.0]);
    page.until(|page, _| page.points.len() > 49 && (page.points[48][0] - 5.0).abs() < 0.01);
    let torn = page.points.len();
    page.choose("xpbd", 0.005, 1.0);
    assert_eq!(page.points.len(), torn);
}

#[test]
fn a_rod_and_a_shell_are_drawn_and_dragged_by_their_points_alone() {
    for (beam, drag, points) in [(ROD, "rod.b.rayleigh.mass=20", 17), (STRIP, "shell.b.rayleigh.mass=20", 51)]
    {
        let server = Server::new(beam.body, &[WEIGHTLESS, drag, "time.dt=0.02"]);
        let mut page = server.page();
        page.frame();
        let before = page.points.clone();
        assert_eq!(before.len(), points);
        page.grab_and_move(points / 2, [0.25, 0.0, 0.0]);
        page.run_for(2.0);
        for (now, then) in page.points.iter().zip(&before) {
            assert_near((now[0] - then[0]).into(), 0.25, 1e-3);
        }
        assert_eq!(page.choose("backward-euler", 0.02, 4.0)["starts"], 1);
    }
}

#[test]
fn settings_change_in_mid_run_and_are_saved() {
    let settings = [
        "gravity=[3, 0, 0]",
        "parameters.k=100",
        "network.spring.stiffness=2*k",
        "network.spring.rayleigh.mass=20",
        "time.dt=0.01",
    ];
    let server = Server::new(SPRING, &settings);
    let mut page = server.page();
    let before = time(&page.run_for(3.0));
    let frame = page.choose("rk4", 0.001, 4.0);
    assert!(time(&frame) >= before && frame["starts"] == 1);
    page.run_for(3.0);
    assert_near(page.points[1][0].into(), 1.0 + 6.0 / 800.0, 1e-6);
    server.sandbox.write("out/saved-1.toml", "mine");
    page.send(json!({ "type": "save" }));
    page.until(|page, _| page.settings["notice"].as_str().unwrap().contains("saved-2.toml"));
    assert_near(
        history(&server.sandbox.read("out/saved-2.toml"), &["time.steps=3000"]).last("tip.ux"),
        6.0 / 800.0,
        1e-6,
    );
    assert_eq!(server.sandbox.read("out/saved-1.toml"), "mine");
}

#[test]
fn the_default_element_follows_the_method_and_is_saved() {
    let [_, beam] = on_both_elements(BEAM);
    let refusal = |page: &Page| {
        let mut methods = page.settings["integrators"].as_array().unwrap().iter();
        methods.find(|method| method["name"] == "projective").unwrap()["refusal"].clone()
    };
    let server = Server::new(&beam, &["solid.beam.material=arap"]);
    let mut page = server.page();
    let starts = page.run_for(0.05)["starts"].as_u64().unwrap();
    assert!(refusal(&page).is_null());
    assert_eq!(page.choose("bdf2", 0.01, 1.0)["starts"], starts);

    let choice = json!({ "integrators": ["bdf2", "projective"], "dt": 0.01, "stiffness": 1 });
    page.send(json!({ "type": "choose", "choice": choice }));
    page.until(|page, frame| {
        frame["starts"] == starts + 1 && page.settings["notice"].to_string().contains("started again")
    });
    page.send(json!({ "type": "save" }));
    page.until(|page, _| page.settings["notice"].to_string().contains("Wrote"));
    let saved = server.sandbox.read("out/saved-1.toml");
    assert!(saved.starts_with("format = 2") && saved.contains("element = \"linear\""), "{saved}");

    let server = Server::new(&beam, &["solid.beam.material=arap", "solid.beam.element=quadratic"]);
    let mut page = server.page();
    page.run_for(0.02);
    assert!(refusal(&page).to_string().contains("defined on linear elements"));
}

#[test]
fn a_body_stays_on_its_floor_from_one_contact_method_to_the_next() {
    let floor = "obstacle.floor.plane={ point = [0, -0.02, 0], normal = [0, 1, 0] }";
    let server = Server::new(
        &edited(BEAM, WALL, ""),
        &[floor, "solid.beam.material=stable-neo-hookean", "solid.beam.rayleigh.mass=20"],
    );
    let mut page = server.page();
    page.run_for(0.5);
    for (integrator, dt, starts) in [
        ("bdf2", 0.02, 1),
        ("implicit-midpoint", 0.002, 1),
        ("verlet", 5e-4, 1),
        ("xpbd", 0.002, 1),
        ("bdf2", 0.02, 2),
    ] {
        assert_eq!(page.choose(integrator, dt, 2.0)["starts"], starts);
        page.run_for(0.4);
        assert!((page.points[0][1] + 0.02).abs() < 2e-3, "{integrator}: {:?}", page.points[0]);
    }
}

#[test]
fn earlier_yielding_does_not_count_as_a_gain_after_a_change() {
    let settings = [
        "solid.beam.plasticity={ model = 'von-mises', yield_stress = 2e4 }",
        "solid.beam.rayleigh.mass=20",
        "gravity=[0, 0, 0]",
    ];
    let server = Server::new(BEAM, &settings);
    let mut page = server.page();
    page.frame();
    page.grab_and_move(95, [0.0, 0.3, 0.0]);
    page.run_for(0.5);
    page.send(json!({ "type": "release" }));
    page.run_for(2.0);
    assert!(page.points[95][1] > 0.3);
    page.choose("bdf2", 0.01, 1.0);
    assert_eq!(page.run_for(0.1)["panes"][0]["is_sound"], true);
}
