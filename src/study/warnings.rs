//! The warnings of one run.

/// Each warning is kept once, in the order in which they arose.
pub struct Warnings {
    list: Vec<String>,
    /// Whether each goes to standard error as it arises.
    is_printed: bool,
}

impl Warnings {
    pub fn new(is_printed: bool) -> Self {
        Self { list: Vec::new(), is_printed }
    }

    pub fn push(&mut self, warning: String) {
        if !self.contains(&warning) {
            if self.is_printed {
                eprintln!("warning: {warning}");
            }
            self.list.push(warning);
        }
    }

    pub fn contains(&self, warning: &str) -> bool {
        self.list.iter().any(|known| known == warning)
    }

    pub fn into_vec(self) -> Vec<String> {
        self.list
    }
}
