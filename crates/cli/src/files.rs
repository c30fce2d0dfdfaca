//! Which files a command reads and writes.

use crate::console::BARE_FORMULA;
use absentia::io::Output;
use absentia::{Error, ModelFile, Results};
use same_file::Handle;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

/// The inputs of a command, which no output may replace, and the outputs that it has opened.
pub struct Inputs<'a> {
    paths: Vec<&'a Path>,
    targets: Mutex<Vec<PathBuf>>,
}

impl<'a> Inputs<'a> {
    pub fn new<const N: usize>(paths: [Option<&'a PathBuf>; N]) -> Result<Self, Error> {
        let paths: Vec<&Path> = paths.into_iter().flatten().map(PathBuf::as_path).collect();
        if paths.iter().filter(|path| is_standard(path)).count() > 1 {
            return Err(Error::Usage("only one file can come from standard input".into()));
        }
        Ok(Self { paths, targets: Mutex::default() })
    }

    /// Opens an output, which is standard output if there is no `path`. Outputs are opened before the
    /// work, so that a wrong name fails at once.
    pub fn output(&self, path: Option<&PathBuf>) -> Result<Output, Error> {
        self.output_over(None, path)
    }

    /// Like [`Self::output`], but it may take the place of the input `expendable`.
    pub fn output_over(&self, expendable: Option<&Path>, path: Option<&PathBuf>) -> Result<Output, Error> {
        let path = path.map_or(Path::new("-"), PathBuf::as_path);
        self.paths.iter().filter(|&&input| Some(input) != expendable).try_for_each(|input| spare(input, path))?;
        let output = Output::create(path)?.noting_formulas(BARE_FORMULA.clone());
        let mut targets = self.targets.lock().unwrap_or_else(PoisonError::into_inner);
        if targets.iter().any(|target| Some(target.as_path()) == output.target()) {
            return Err(Error::Usage(format!("{} is named for two different outputs", path.display())));
        }
        targets.extend(output.target().map(Path::to_owned));
        Ok(output)
    }

    pub fn optional_output(&self, path: Option<&PathBuf>) -> Result<Option<Output>, Error> {
        path.map(|_| self.output(path)).transpose()
    }

    /// Like [`Self::optional_output`], for what is not a table, such as a page or a model.
    pub fn document(&self, path: Option<&PathBuf>) -> Result<Option<Output>, Error> {
        self.optional_output(path)?.map(not_parquet).transpose()
    }
}

pub fn not_parquet(output: Output) -> Result<Output, Error> {
    match output.is_parquet() {
        true => Err(Error::Usage(format!("{}: only a table can be written as Parquet", output.name()))),
        false => Ok(output),
    }
}

/// Refuses an `output` that is the file `input`, by whatever name, or the file behind standard input.
pub fn spare(input: &Path, output: &Path) -> Result<(), Error> {
    let handle = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
    let input = if is_standard(input) { Handle::stdin().ok() } else { handle(input) };
    if !is_standard(output) && input.is_some() && input == handle(output) {
        return Err(Error::Usage(format!("{} is an input, and would be lost: name another output", output.display())));
    }
    Ok(())
}

/// Where a simulation goes.
#[derive(clap::Args)]
pub struct Folder {
    /// The folder to write into
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Replace files of the same names in the folder
    #[arg(long)]
    force: bool,
}

impl Folder {
    /// The folder, unless it has one of these files already.
    pub fn free_of(&self, names: &[&str]) -> Result<&Path, Error> {
        match names.iter().map(|name| self.output.join(name)).find(|path| !self.force && path.exists()) {
            Some(path) => Err(Error::Usage(format!(
                "{} exists, and would be lost: name another folder, or add --force",
                path.display()
            ))),
            None => Ok(&self.output),
        }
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
    /// Write here and not to standard output; CSV or Parquet if the name ends in .csv or .parquet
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
        let output = inputs.output(self.output.as_ref())?;
        Ok(OpenFindings {
            output: if self.json { not_parquet(output)? } else { output },
            json: self.json,
            report: inputs.document(self.report.as_ref())?,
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
