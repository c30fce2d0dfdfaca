//! The summary and the progress bar, on standard error.

use absentia::io::{Detected, Hint, printable};
use absentia::{Control, Error};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::io::Write;
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError};

/// A line that starts with this needs the user's decision, and so comes last.
const WARNING: &str = "Warning: ";

/// The first text in any output that was left as it is, although a spreadsheet would take it for a formula.
pub static BARE_FORMULA: LazyLock<Arc<OnceLock<String>>> = LazyLock::new(Arc::default);

/// A word as it is typed in a shell.
pub fn typed(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|it| it.is_alphanumeric() || "_-./%=".contains(it));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

/// An option as it is typed in a shell.
fn flag(hint: &Hint) -> String {
    let flag = format!("--{}", hint.setting.name().replace('_', "-"));
    let given = |value: &String| format!("{flag}{}{}", if value.starts_with('-') { '=' } else { ' ' }, typed(value));
    if hint.values.is_empty() { flag.clone() } else { Vec::from_iter(hint.values.iter().map(given)).join(" ") }
}

/// Writes a line to standard error, which must not stop the job by being closed.
fn print(line: &str) {
    let _ = writeln!(std::io::stderr(), "{}", printable(line));
}

/// Reports the error that ended the command.
pub fn complain(error: &Error) {
    print(&format!("error: {}", error.worded(flag)));
}

pub struct Console {
    quiet: bool,
    bar: ProgressBar,
    warnings: Mutex<Vec<String>>,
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
        Self { quiet, bar, warnings: Mutex::default(), control }
    }

    pub fn is_heard(&self) -> bool {
        !self.quiet
    }

    /// Prints `lines`, but holds back those that start with `Warning: ` until the command ends.
    pub fn say(&self, lines: impl IntoIterator<Item = String>) {
        if !self.quiet {
            if !self.bar.message().is_empty() {
                self.bar.finish_and_clear();
                self.bar.reset();
            }
            let (warnings, lines): (Vec<_>, Vec<_>) = lines.into_iter().partition(|line| line.starts_with(WARNING));
            lines.iter().for_each(|line| print(line));
            self.warnings.lock().unwrap_or_else(PoisonError::into_inner).extend(warnings);
        }
    }

    /// Like [`Self::say`], with all that is not a warning on one line.
    pub fn say_together(&self, sentences: Vec<String>) {
        let (warnings, others): (Vec<_>, Vec<_>) = sentences.into_iter().partition(|line| line.starts_with(WARNING));
        self.say((!others.is_empty()).then(|| others.join(" ")).into_iter().chain(warnings));
    }

    /// Says how a file was read, with `more` about it.
    pub fn read(&self, detected: &Detected, more: impl IntoIterator<Item = String>) {
        let notes = detected.notes.iter().map(|note| note.worded(flag));
        let clauses = Vec::from_iter(std::iter::once(detected.to_string()).chain(more).chain(notes));
        self.say([format!("Read {}: {}.", detected.name, clauses.join("; "))]);
        self.say(detected.warnings.iter().map(|it| format!("{WARNING}{}: {}.", detected.name, it.worded(flag))));
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.say(BARE_FORMULA.get().map(|text| {
            format!("{WARNING}a spreadsheet would take {text:?} for a formula; a .csv output guards all such text.")
        }));
        self.warnings.get_mut().unwrap_or_else(PoisonError::into_inner).iter().for_each(|line| print(line));
    }
}
