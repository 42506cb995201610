//! One page's socket. The page gets one frame for each time that it says it is ready.

use super::command::Command;
use super::hub::Hub;
use serde_json::json;
use std::io::ErrorKind;
use std::net::TcpStream;
use std::sync::atomic::Ordering;
use std::time::Duration;
use tungstenite::protocol::frame::coding::CloseCode;
use tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};
use tungstenite::{Error, Message, WebSocket};

const LONGEST_MESSAGE: usize = 16 << 10;

/// How long it listens before it looks at the hub again.
const LISTENING: Duration = Duration::from_millis(4);

struct Page<'a> {
    socket: WebSocket<TcpStream>,
    hub: &'a Hub,
    is_ready: bool,
    is_holding: bool,
    /// The numbers of the settings, the frame and the shapes that it was last sent.
    settings: u64,
    frame: u64,
    shapes: Vec<u64>,
}

/// Serves a page until it goes, or breaks the protocol.
pub fn attend(stream: TcpStream, hub: &Hub) -> std::io::Result<()> {
    stream.set_read_timeout(Some(LISTENING))?;
    let config = WebSocketConfig::default()
        .read_buffer_size(4096)
        .max_message_size(Some(LONGEST_MESSAGE))
        .max_frame_size(Some(LONGEST_MESSAGE));
    let socket = WebSocket::from_raw_socket(stream, Role::Server, Some(config));
    let mut page =
        Page { socket, hub, is_ready: false, is_holding: false, settings: 0, frame: 0, shapes: Vec::new() };
    hub.pages.fetch_add(1, Ordering::Relaxed);
    let error = loop {
        if let Err(error) = page.listen().and_then(|()| page.tell()) {
            break error;
        }
    };
    hub.pages.fetch_sub(1, Ordering::Relaxed);
    if page.is_holding {
        hub.pass_on(Command::Release);
    }
    let code = if let Error::Capacity(_) = error { CloseCode::Size } else { CloseCode::Protocol };
    page.socket.close(Some(CloseFrame { code, reason: "".into() })).map_err(std::io::Error::other)
}

impl Page<'_> {
    fn listen(&mut self) -> tungstenite::Result<()> {
        let command = match self.socket.read() {
            Ok(Message::Text(text)) => Command::parse(&text),
            Ok(Message::Binary(_)) => Err("a command is JSON text".to_owned()),
            Err(Error::Io(error))
                if matches!(
                    error.kind(),
                    ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted
                ) =>
            {
                return Ok(());
            }
            other => return other.map(drop),
        };
        match command {
            Ok(Command::Ready) => self.is_ready = true,
            Ok(command) => {
                self.is_holding = matches!(command, Command::Grab(_))
                    || (self.is_holding && !matches!(command, Command::Release));
                self.hub.pass_on(command);
            }
            Err(cause) => self.socket.send(
                json!({ "type": "refused", "cause": format!("Refused: {cause}.") }).to_string().into(),
            )?,
        }
        Ok(())
    }

    fn tell(&mut self) -> tungstenite::Result<()> {
        let board = self.hub.board().clone();
        if std::mem::replace(&mut self.settings, board.settings.0) != board.settings.0 {
            self.socket.send(Message::Text(board.settings.1))?;
        }
        if self.is_ready && self.frame != board.frame.0 {
            for shape in board.shapes.iter().filter(|shape| !self.shapes.contains(&shape.id)) {
                self.socket.send(Message::Binary(shape.message.clone()))?;
            }
            self.socket.send(Message::Binary(board.frame.1))?;
            self.frame = board.frame.0;
            self.shapes = board.shapes.iter().map(|shape| shape.id).collect();
            self.is_ready = false;
        }
        self.hub.is_wanted.fetch_or(self.is_ready, Ordering::Relaxed);
        Ok(())
    }
}
