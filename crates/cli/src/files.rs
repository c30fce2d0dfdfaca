//! Which files a command reads and writes.

use absentia::io::Output;
use absentia::{Error, ModelFile, Results};
use std::io::Write;
use std::path::{Path, PathBuf};

/// The inputs of a command, which no output may replace.
pub struct Inputs<'a>(Vec<&'a Path>);

impl<'a> Inputs<'a> {
    pub fn new<const N: usize>(paths: [Option<&'a PathBuf>; N]) -> Result<Self, Error> {
        let paths: Vec<&Path> = paths.into_iter().flatten().map(PathBuf::as_path).collect();
        if paths.iter().filter(|path| is_standard(path)).count() > 1 {
            return Err(Error::Usage("only one file can come from standard input".into()));
        }
        Ok(Self(paths))
    }

    /// Opens an output, which is standard output if there is no `path`. Outputs are opened before the
    /// work, so that a wrong name fails at once.
    pub fn output(&self, path: Option<&PathBuf>) -> Result<Output, Error> {
        let Some(path) = path else {
            return Ok(Output::stdout());
        };
        let replaces =
            |input: &&Path| path.is_file() && input.is_file() && same_file::is_same_file(input, path).unwrap_or(false);
        if self.0.iter().any(replaces) {
            return Err(Error::Usage(format!(
                "{} is an input, and would be lost: name another output",
                path.display()
            )));
        }
        Ok(Output::create(path)?)
    }

    pub fn optional_output(&self, path: Option<&PathBuf>) -> Result<Option<Output>, Error> {
        path.map(|_| self.output(path)).transpose()
    }
}

pub fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

/// What a report calls a file: its name, without the folders that lead to it.
pub fn title(path: &Path) -> String {
    path.file_name()
        .filter(|_| !is_standard(path))
        .map_or("standard input".into(), |name| name.to_string_lossy().into_owned())
}

pub fn write_model(model: &impl ModelFile, output: &mut Output) -> Result<(), Error> {
    model.write_to(&mut *output).map_err(|error| error.about(output.name()))
}

/// Where findings go: a table or JSON, and perhaps a report.
#[derive(clap::Args)]
pub struct Findings {
    /// Write here and not to standard output; comma-separated if the name ends in .csv
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write JSON, with every figure, and not a table
    #[arg(long)]
    json: bool,
    /// Also write one self-contained HTML page with figures
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

pub struct OpenFindings {
    output: Output,
    json: bool,
    report: Option<Output>,
}

impl Findings {
    pub fn open(&self, inputs: &Inputs<'_>) -> Result<OpenFindings, Error> {
        Ok(OpenFindings {
            output: inputs.output(self.output.as_ref())?,
            json: self.json,
            report: inputs.optional_output(self.report.as_ref())?,
        })
    }
}

impl OpenFindings {
    pub fn write(
        mut self,
        all: &impl serde::Serialize,
        table: &Results,
        page: impl FnOnce() -> String,
    ) -> Result<(), Error> {
        if let Some(report) = &mut self.report {
            report.write_bytes(page().as_bytes())?;
        }
        let written = if self.json {
            let json = serde_json::to_string_pretty(all).map_err(|cause| Error::Data(cause.to_string()))?;
            self.output.write_bytes((json + "\n").as_bytes()).map_err(Error::from)
        } else {
            table.write(&mut self.output)
        };
        finish(self.output, written, self.report)
    }
}

/// Commits the `main` output, whose writing ended with `written`, together with the `others`. A reader
/// such as `head` may have seen enough of the main one; the others are still wanted then.
pub fn finish(
    mut main: Output,
    written: Result<(), Error>,
    others: impl IntoIterator<Item = Output>,
) -> Result<(), Error> {
    let closed = match written {
        Err(Error::Io(error)) if error.is_broken_pipe() => true,
        Err(error) => return Err(error),
        Ok(()) => main.flush().is_err_and(|cause| cause.kind() == std::io::ErrorKind::BrokenPipe),
    };
    Ok(Output::commit_all(others.into_iter().chain((!closed).then_some(main)))?)
}
