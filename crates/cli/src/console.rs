//! The summary and the progress bar, on standard error.

use absentia::Control;
use absentia::io::Detected;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::io::Write;

pub struct Console {
    quiet: bool,
    bar: ProgressBar,
    /// Moves the bar, which shows only on a terminal.
    pub control: Control,
}

impl Console {
    pub fn new(quiet: bool) -> Self {
        let style = ProgressStyle::with_template("{elapsed:>4} {bar:30} {msg}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = if quiet { ProgressBar::hidden() } else { ProgressBar::new(1) };
        let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);
        let shown = bar.clone();
        let control = Control::observed_by(move |progress| {
            // Quick jobs never show a bar.
            if !shown.is_hidden() && shown.elapsed().as_millis() > 300 {
                shown.set_length(progress.total as u64);
                shown.set_position(progress.done as u64);
                shown.set_message(progress.stage.to_owned());
            }
        });
        Self { quiet, bar, control }
    }

    pub fn is_heard(&self) -> bool {
        !self.quiet
    }

    pub fn say(&self, lines: impl IntoIterator<Item = String>) {
        if !self.quiet {
            if !self.bar.message().is_empty() {
                self.bar.finish_and_clear();
                self.bar.reset();
            }
            // A closed standard error must not stop the job.
            let _ = lines.into_iter().try_for_each(|line| writeln!(std::io::stderr(), "{line}"));
        }
    }

    /// Says how a file was read, with `more` about it.
    pub fn read(&self, detected: &Detected, more: impl IntoIterator<Item = String>) {
        let clauses: Vec<String> =
            std::iter::once(detected.to_string()).chain(more).chain(detected.notes.iter().cloned()).collect();
        self.say([format!("Read {}: {}.", detected.name, clauses.join("; "))]);
    }
}
