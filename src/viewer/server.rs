//! Serves the embedded page and its socket, to this machine alone.
//!
//! Any site that the user visits can make requests to loopback, under its own name if it controls its DNS. So the Host and
//! any Origin must be this server's.

use super::hub::Hub;
use super::socket;
use std::io::{Read, Result, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

macro_rules! embed {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("page/", $name)))),*] };
}

const FILES: &[(&str, &str)] = embed![
    "index.html",
    "style.css",
    "camera.js",
    "chart.js",
    "connection.js",
    "controls.js",
    "hands.js",
    "main.js",
    "model.js",
    "overlay.js",
    "picking.js",
    "renderer.js",
    "scenery.js",
    "shaders.js",
    "surface.js",
    "vector.js",
];

const POLICY: &str = "Content-Security-Policy: default-src 'self'; img-src data:; frame-ancestors 'none'\r\n\
                      X-Content-Type-Options: nosniff\r\nCache-Control: no-store\r\nConnection: close";

const MOST_CONNECTIONS: usize = 64;

/// The cookies of every other local server come too.
const LONGEST_HEAD: usize = 64 << 10;

/// For the head of a request to arrive, and for any write.
const TIMEOUT: Duration = Duration::from_secs(10);

pub fn start(listener: TcpListener, port: u16, hub: Arc<Hub>) {
    thread::spawn(move || {
        let open = Arc::new(());
        for stream in listener.incoming().flatten().filter(|_| Arc::strong_count(&open) <= MOST_CONNECTIONS) {
            let (hub, open) = (hub.clone(), open.clone());
            // A connection that fails, or gets no thread, concerns nobody else.
            let _ = thread::Builder::new().spawn(move || (answer(stream, port, &hub), drop(open)));
        }
    });
}

/// The head of a request, or as much as has come, once it is whole, too long or too late.
fn read_head(stream: &mut TcpStream) -> Result<Vec<u8>> {
    let (mut head, mut part, began) = (Vec::new(), [0; 4096], Instant::now());
    while !head.windows(4).any(|end| end == b"\r\n\r\n")
        && head.len() < LONGEST_HEAD
        && began.elapsed() < TIMEOUT
    {
        match stream.read(&mut part)? {
            0 => break,
            count => head.extend(&part[..count]),
        }
    }
    Ok(head)
}

fn answer(mut stream: TcpStream, port: u16, hub: &Hub) -> Result<()> {
    stream.set_read_timeout(Some(TIMEOUT))?;
    stream.set_write_timeout(Some(TIMEOUT))?;
    stream.set_nodelay(true)?;
    let (head, mut headers) = (read_head(&mut stream)?, [httparse::EMPTY_HEADER; 100]);
    let mut request = httparse::Request::new(&mut headers);
    if !request.parse(&head).is_ok_and(|status| status.is_complete()) {
        return refuse(stream, "400 Bad Request");
    }
    let values = |name: &'static str| {
        request.headers.iter().filter(move |own| own.name.eq_ignore_ascii_case(name)).map(|own| own.value)
    };
    let is_own = |scheme: &str, value: &[u8]| {
        let names = ["127.0.0.1", "localhost"].map(|host| format!("{scheme}{host}"));
        let is_named = |name: &String| {
            value.eq_ignore_ascii_case(format!("{name}:{port}").as_bytes())
                || (port == 80 && value == name.as_bytes())
        };
        names.iter().any(is_named)
    };
    if values("host").count() != 1
        || !values("host").all(|host| is_own("", host))
        || !values("origin").all(|origin| is_own("http://", origin))
    {
        return refuse(stream, "403 Forbidden");
    } else if request.method != Some("GET") {
        return refuse(stream, "405 Method Not Allowed");
    }
    let path = request.path.unwrap_or_default().split('?').next().unwrap_or_default();
    let name = if path == "/" { Some("index.html") } else { path.strip_prefix('/') };
    match (FILES.iter().find(|file| Some(file.0) == name), values("sec-websocket-key").next()) {
        (None, Some(key)) if path == "/socket" => {
            let accept = tungstenite::handshake::derive_accept_key(key);
            let head = format!(
                "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: {accept}\r\n\r\n"
            );
            stream.write_all(head.as_bytes())?;
            socket::attend(stream, hub)
        }
        (Some((name, text)), _) => reply(stream, "200 OK", name.rsplit('.').next().unwrap_or_default(), text),
        _ => refuse(stream, "404 Not Found"),
    }
}

fn refuse(stream: TcpStream, status: &str) -> Result<()> {
    reply(stream, status, "plain", status)
}

fn reply(mut stream: TcpStream, status: &str, extension: &str, text: &str) -> Result<()> {
    let (kind, length) = (if extension == "js" { "javascript" } else { extension }, text.len());
    let whole = format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/{kind}; charset=utf-8\r\nContent-Length: {length}\r\n{POLICY}\r\n\r\n{text}"
    );
    stream.write_all(whole.as_bytes())
}
