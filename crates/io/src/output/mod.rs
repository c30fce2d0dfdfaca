//! Outputs that appear whole or not at all, and the tables written to them.

mod guard;
#[cfg(feature = "parquet")]
mod parquet;
mod table;

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use atomic_write_file::AtomicWriteFile;
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::Error;
pub use guard::printable;
pub(crate) use guard::{looks_guarded, unguarded};
use table::Dialect;
pub(crate) use table::push_text;
pub use table::{Rows, TableWriter};

/// Somewhere to write: standard output, or a file that takes its name only when committed.
///
/// Until [`commit`](Self::commit) an earlier file of that name is untouched, so the output may name the input.
/// Dropping an output discards it. On Linux the unfinished file has no name at all, so even a kill leaves nothing.
/// A symbolic link is followed and stays a link. A device or a FIFO is written directly.
/// A name that ends in `.gz` is compressed, and a table is Parquet under a name that ends in `.parquet`.
pub struct Output {
    name: String,
    /// Where the file will appear, for telling whether two outputs collide.
    target: Option<PathBuf>,
    dialect: Dialect,
    /// The first text that was written as it is, although a spreadsheet would take it for a formula.
    bare_formula: Arc<OnceLock<String>>,
    sink: BufWriter<Sink>,
    /// Compresses into memory, so that dropping it cannot complete a stream that was abandoned.
    gzip: Option<GzEncoder<Vec<u8>>>,
    #[cfg(feature = "parquet")]
    parquet: Option<parquet::Encoder>,
}

enum Sink {
    Stdout(io::Stdout),
    Terminal(io::Stdout),
    Direct(File),
    Staged(AtomicWriteFile),
}

impl Sink {
    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Stdout(out) | Self::Terminal(out) => out,
            Self::Direct(file) => file,
            Self::Staged(file) => file,
        }
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Terminal(out) => {
                out.write_all(printable(&String::from_utf8_lossy(bytes)).as_bytes()).map(|()| bytes.len())
            }
            _ => self.writer().write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}

impl Output {
    /// Writes to standard output.
    pub fn stdout() -> Self {
        let sink = if io::stdout().is_terminal() { Sink::Terminal } else { Sink::Stdout };
        Self { dialect: Dialect::Piped, ..Self::new("standard output".into(), None, sink(io::stdout())) }
    }

    /// Writes to `path`, or to standard output if that is `-`.
    ///
    /// A missing folder, a lack of permission or an ending that is not written shows here, so create outputs before long work.
    pub fn create(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        if path == Path::new("-") {
            return Ok(Self::stdout());
        }
        let name = path.display().to_string();
        check_ending(&name)?;
        let (target, sink) = open(path).map_err(|cause| Error::io(&name, cause))?;
        Ok(Self::new(name, target, sink))
    }

    fn new(name: String, target: Option<PathBuf>, sink: Sink) -> Self {
        let lower = name.to_ascii_lowercase();
        let unpacked = lower.strip_suffix(".gz");
        let dialect = match unpacked.unwrap_or(&lower).rsplit_once('.') {
            Some((_, "csv")) => Dialect::Csv,
            Some((_, "parquet")) => Dialect::Parquet,
            _ => Dialect::Tsv,
        };
        Self {
            name,
            target,
            dialect,
            bare_formula: Arc::default(),
            #[cfg(feature = "parquet")]
            parquet: None,
            sink: BufWriter::with_capacity(64 << 10, sink),
            gzip: unpacked.map(|_| GzEncoder::new(Vec::new(), Compression::new(3))),
        }
    }

    /// What messages call this output.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Appends `bytes`.
    pub fn write_bytes(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.write_all(bytes).map_err(|cause| Error::io(&self.name, cause))
    }

    /// The file that this will replace or make, with its links followed. A stream or a device has none.
    pub fn target(&self) -> Option<&Path> {
        self.target.as_deref()
    }

    /// Whether the name asks for Parquet, which only a table can be.
    pub fn is_parquet(&self) -> bool {
        self.dialect == Dialect::Parquet
    }

    /// Has `note` set to the first text that is written unguarded although a spreadsheet would take it for a formula.
    #[must_use]
    pub fn noting_formulas(self, note: Arc<OnceLock<String>>) -> Self {
        Self { bare_formula: note, ..self }
    }

    /// Gives the file its name.
    pub fn commit(self) -> Result<(), Error> {
        Self::commit_all([self])
    }

    /// Commits several outputs. None takes its name until all are safely on disk.
    pub fn commit_all(outputs: impl IntoIterator<Item = Self>) -> Result<(), Error> {
        let mut staged: Vec<(String, Option<PathBuf>, AtomicWriteFile)> = Vec::new();
        for mut output in outputs {
            let (name, target) = (std::mem::take(&mut output.name), output.target.take());
            if let Sink::Staged(file) = output.finish().map_err(|cause| Error::io(&name, cause))? {
                if staged.iter().any(|(_, other, _)| *other == target) {
                    return Err(Error::Usage(format!("{name} is named for two different outputs")));
                }
                staged.push((name, target, file));
            }
        }
        staged.into_iter().try_for_each(|(name, _, file)| file.commit().map_err(|cause| Error::io(&name, cause)))
    }

    fn finish(mut self) -> io::Result<Sink> {
        #[cfg(feature = "parquet")]
        if let Some(parquet) = self.parquet.take() {
            self.sink.write_all(&parquet.finish()?)?;
        }
        if let Some(gzip) = self.gzip {
            self.sink.write_all(&gzip.finish()?)?;
        }
        self.sink.flush()?;
        let sink = self.sink.into_inner()?;
        if let Sink::Staged(file) = &sink {
            file.as_file().sync_data()?;
        }
        Ok(sink)
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        #[cfg(feature = "parquet")]
        if let Some(parquet) = &mut self.parquet {
            return self.sink.write_all(&parquet.add(bytes)?).map(|()| bytes.len());
        }
        let Some(gzip) = &mut self.gzip else {
            return self.sink.write(bytes);
        };
        let taken = gzip.write(bytes)?;
        self.sink.write_all(gzip.get_ref())?;
        gzip.get_mut().clear();
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}

/// Refuses a name that would pass text off as something else.
fn check_ending(name: &str) -> Result<(), Error> {
    const FOREIGN: [&str; 13] =
        ["xlsx", "xls", "xlsm", "ods", "feather", "arrow", "h5", "rds", "zip", "bz2", "xz", "zst", "parquet.gz"];
    let lower = name.to_ascii_lowercase();
    let endings = FOREIGN.iter().chain((!cfg!(feature = "parquet")).then_some(&"parquet"));
    match endings.into_iter().find(|ending| lower.ends_with(&format!(".{ending}"))) {
        Some(ending) => {
            Err(Error::Usage(format!("{name}: .{ending} is not written; a table can be .tsv, .csv or .parquet")))
        }
        None => Ok(()),
    }
}

/// Follows the links in `path` and opens what stands at the end.
fn open(path: &Path) -> io::Result<(Option<PathBuf>, Sink)> {
    const MOST_LINKS: usize = 40;
    let direct = || Ok((None, Sink::Direct(OpenOptions::new().append(true).open(path)?)));
    match fs::metadata(path) {
        Ok(found) if !found.is_file() => return direct(),
        // Renaming would replace a file that its owner has protected.
        Ok(_) => drop(direct()?),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
        Err(cause) => return Err(cause),
    }
    let mut target = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let name = target.file_name().filter(|_| !target.to_string_lossy().ends_with(std::path::is_separator));
        let (Some(folder), Some(name)) = (target.parent(), name) else {
            return Err(io::ErrorKind::IsADirectory.into());
        };
        let folder = folder.canonicalize()?;
        // These name a descriptor that is already open, such as `/dev/stdout` redirected to a file.
        if folder.starts_with("/proc") || folder.starts_with("/dev/fd") {
            return direct();
        }
        target = folder.join(name);
        match fs::read_link(&target) {
            Ok(link) => target = folder.join(link),
            Err(_) => break,
        }
    }
    let file = AtomicWriteFile::open(&target)?;
    Ok((Some(target), Sink::Staged(file)))
}
