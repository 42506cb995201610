//! Between the session and the pages. It holds only the latest of everything, so nothing queues up behind a slow page.

use super::command::Command;
use super::packet::PaneShape;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Mutex, MutexGuard, PoisonError};
use tungstenite::{Bytes, Utf8Bytes};

/// A page that sends more commands than this during one step waits for it.
const MOST_WAITING: usize = 256;

/// The settings and the frame each have the count of those so far.
#[derive(Clone, Default)]
pub struct Board {
    pub settings: (u64, Utf8Bytes),
    pub frame: (u64, Bytes),
    /// The shapes of the frame's panes.
    pub shapes: Vec<PaneShape>,
}

pub struct Hub {
    board: Mutex<Board>,
    commands: SyncSender<Command>,
    pub pages: AtomicUsize,
    /// Whether some page is waiting for a frame.
    pub is_wanted: AtomicBool,
}

impl Hub {
    pub fn new() -> (Self, Receiver<Command>) {
        let (commands, received) = sync_channel(MOST_WAITING);
        (
            Self {
                board: Mutex::default(),
                commands,
                pages: AtomicUsize::new(0),
                is_wanted: AtomicBool::new(false),
            },
            received,
        )
    }

    pub fn board(&self) -> MutexGuard<'_, Board> {
        self.board.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn pass_on(&self, command: Command) {
        self.commands.send(command).expect("the session lasts as long as the process");
    }

    pub fn post_settings(&self, settings: String) {
        let mut board = self.board();
        board.settings = (board.settings.0 + 1, settings.into());
    }

    pub fn post_frame(&self, frame: Bytes, shapes: Vec<PaneShape>) {
        self.is_wanted.store(false, Ordering::Relaxed);
        let mut board = self.board();
        board.frame = (board.frame.0 + 1, frame);
        board.shapes = shapes;
    }
}
