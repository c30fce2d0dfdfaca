//! The programs that are timed, each built or installed on first use, and their inputs.

use super::process::{self, Run};
use super::rows::{Data, Peer, Program};
use anyhow::{Context, Result};
use std::collections::HashSet;
use std::io::ErrorKind::NotFound;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A way in to Absentia.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Front {
    Crate,
    Command,
    Python,
}

/// The variables through which the peers' libraries take their number of threads.
const THREAD_VARIABLES: [&str; 7] = [
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "POLARS_MAX_THREADS",
    "RAYON_NUM_THREADS",
    "LK_NUM_THREADS",
    "LK_NUM_BACKEND_THREADS",
];

/// The columns of `long.tsv`.
const LONG: &[&str] = &["--feature-column", "protein", "--sample-column", "run", "--value-column", "quantity"];

pub struct Tools {
    scratch: PathBuf,
    /// A Python environment into which no peer is installed, in place of the scratch one.
    venv: Option<PathBuf>,
    /// Where cargo puts release builds.
    built: PathBuf,
    /// This run's inputs and outputs, removed at the end.
    data: tempfile::TempDir,
    seed: u64,
    /// The steps of preparation that are done.
    ready: HashSet<String>,
}

impl Tools {
    pub fn new(scratch: Option<&Path>, venv: Option<&Path>, seed: u64) -> Result<Self> {
        let target = std::env::var_os("CARGO_TARGET_DIR").map_or_else(|| crate::root().join("target"), PathBuf::from);
        let target = std::path::absolute(target)?;
        let scratch = std::path::absolute(scratch.unwrap_or(&target.join("bench")))?;
        std::fs::create_dir_all(&scratch).with_context(|| format!("cannot create {}", scratch.display()))?;
        let data = tempfile::TempDir::with_prefix_in("data-", &scratch)?;
        let venv = venv.map(std::path::absolute).transpose()?;
        Ok(Self { scratch, venv, built: target.join("release"), data, seed, ready: HashSet::new() })
    }

    /// Runs `command` unless this `step` is already done.
    fn prepare(&mut self, step: String, command: &mut Command) -> Result<()> {
        if !self.ready.contains(&step) {
            eprintln!("{step}");
            process::once(command).with_context(|| format!("while {step}"))?;
            self.ready.insert(step);
        }
        Ok(())
    }

    /// Like [`Self::prepare`] for a step that only a peer needs, which is tried once.
    fn try_to_prepare(&mut self, step: String, command: &mut Command) {
        if let Err(error) = self.prepare(step.clone(), command) {
            eprintln!("{error:#}");
            self.ready.insert(step);
        }
    }

    fn cargo_build(arguments: &[&str]) -> Command {
        let mut cargo = crate::cargo();
        cargo.current_dir(crate::root()).args(["build", "--release", "--quiet"]).args(arguments);
        cargo
    }

    /// A program of the workspace.
    fn program(&mut self, name: &str) -> Result<Command> {
        let mut build = Self::cargo_build(&["--package", "absentia-benches", "--package", "absentia-cli"]);
        self.prepare("building the programs".into(), &mut build)?;
        Ok(Command::new(self.built.join(name)))
    }

    /// Makes the scratch environment and installs the peers there. One that fails to install is skipped later.
    fn install_peers(&mut self, peers: &Path) -> Result<()> {
        let environment = self.scratch.join("venv");
        if !environment.exists() {
            self.prepare(
                "making a Python environment".into(),
                Command::new("python3").args(["-m", "venv"]).arg(environment),
            )?;
        }
        let requirements = std::fs::read_to_string(peers.join("requirements.txt"))?;
        for package in requirements.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            self.try_to_prepare(format!("installing {package}"), self.pip().arg(package));
        }
        Ok(())
    }

    /// A script of `benches/peers`.
    fn script(&mut self, name: &str, threads: usize) -> Result<Command> {
        let peers = crate::root().join("benches/peers");
        if self.venv.is_none() {
            self.install_peers(&peers)?;
        }
        let mut script = self.python();
        script.arg("-B").arg(peers.join(name)).envs(THREAD_VARIABLES.map(|name| (name, threads.to_string())));
        Ok(script)
    }

    fn python(&self) -> Command {
        let environment = self.venv.clone().unwrap_or_else(|| self.scratch.join("venv"));
        Command::new(environment.join(if cfg!(windows) { "Scripts/python" } else { "bin/python" }))
    }

    fn pip(&self) -> Command {
        let mut pip = self.python();
        pip.args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]);
        pip
    }

    fn folder_of(&self, data: Data) -> PathBuf {
        self.data.path().join(format!(
            "{}-{}-{}",
            data.side(),
            data.simulation(),
            data.shape().map(|n| n.to_string()).join("-")
        ))
    }

    /// The folder that holds `data`.
    pub fn folder(&mut self, data: Data) -> Result<PathBuf> {
        let folder = self.folder_of(data);
        std::fs::create_dir_all(&folder)?;
        let mut simulate = self.program("absentia-benches")?;
        simulate.args([data.side(), data.simulation()]).arg(&folder).args([
            "--seed",
            &self.seed.to_string(),
            "--shape",
        ]);
        self.prepare(format!("simulating {data}"), simulate.args(data.shape().map(|n| n.to_string())))?;
        Ok(folder)
    }

    /// Deletes `data`, which must not be asked for again.
    pub fn discard(&self, data: Data) -> Result<()> {
        Ok(std::fs::remove_dir_all(self.folder_of(data))?)
    }

    /// Runs the `job` that writes what another starts from.
    pub fn prepare_input(&mut self, data: Data, job: &str, options: &[&str]) -> Result<()> {
        let mut program = self.program("absentia-benches")?;
        program.args([data.side(), job]).arg(self.folder(data)?).args(options);
        self.prepare(format!("preparing {data}: {job} {}", options.join(" ")), &mut program)
    }

    /// The `absentia` command for a job of `absentia-benches`, from files to files.
    pub fn command(&mut self, data: Data, job: &str, options: &[&str], threads: usize) -> Result<Command> {
        let method = options.iter().skip_while(|&&option| option != "--method").nth(1);
        let model = &format!("{}.model", method.unwrap_or(&"exposure"))[..];
        let input = if data.side() == "ratings" { "log.csv" } else { "input.tsv" };
        let arguments = match job {
            // No command only reads, so this is the one that does least besides.
            "read" => vec!["fit", input, "--method", "constant", "-o", "out.model"],
            "read-parquet" => vec!["fit", "log.parquet", "--method", "constant", "-o", "out.model"],
            "read-long" => [&["impute", "long.tsv", "--method", "row-mean", "--tidy", "-o", "out.tsv"], LONG].concat(),
            "save-clicks" => vec!["fit", input, "--implicit", "-o", model],
            "similar" | "averages" => vec![job, model, "-o", "out.tsv"],
            "score" => vec!["score", input, "predictions.csv", "-o", "out.tsv"],
            "fit" => [&["fit", input, "-o", "out.model"], options].concat(),
            "save" => [&["fit", input, "-o", model], options].concat(),
            "predict" => vec!["predict", model, "test.csv", "--setting", "chosen", "-o", "out.tsv"],
            "recommend" => vec!["recommend", model, "-o", "out.tsv"],
            "serve" => vec!["recommend", model, "--users", "user.txt"],
            "impute" => [&["impute", input, "-o", "out.tsv"], options].concat(),
            "test" => vec!["test", input, "--design", "design.tsv", "-o", "out.tsv"],
            _ => vec![job, input],
        };
        let mut command = self.program("absentia")?;
        command.current_dir(self.folder(data)?).arg(data.side()).args(arguments);
        command.args(["--quiet", "--threads", &threads.to_string()]);
        Ok(command)
    }

    /// Times a job through one front.
    pub fn time(&mut self, front: Front, data: Data, job: &str, options: &[&str], threads: usize) -> Result<Run> {
        let mut program = match front {
            Front::Command if job == "clicks" => {
                let fit = self.time(front, data, "save-clicks", options, threads)?;
                let lists = self.time(front, data, "recommend", options, threads)?;
                return Ok(Run { seconds: fit.seconds + lists.seconds, bytes: fit.bytes.max(lists.bytes), ..fit });
            }
            Front::Command => {
                return process::best(&mut self.command(data, job, options, threads)?);
            }
            Front::Crate => self.program("absentia-benches")?,
            Front::Python => {
                let script = self.script("absentia_python.py", threads)?;
                let mut install = self.pip();
                install.args(["--force-reinstall", "--no-deps"]).arg(crate::root().join("crates/python"));
                self.prepare("building the Python package".into(), &mut install)?;
                script
            }
        };
        program.args([data.side(), job]).arg(self.folder(data)?).args(options);
        process::self_timed(program.args(["--threads", &threads.to_string()]))
    }

    /// Times a peer, unless it is not installed.
    pub fn time_peer(&mut self, peer: Peer, data: Data, threads: usize) -> Result<Option<Run>> {
        let mut program = match peer.program {
            Program::Python(function) => {
                let mut script = self.script("peers.py", threads)?;
                script.arg(function);
                script
            }
            Program::Libmf => {
                let mut build = Self::cargo_build(&["--manifest-path", "benches/peers/libmf/Cargo.toml"]);
                let target = self.scratch.join("libmf");
                self.try_to_prepare("building LIBMF".into(), build.arg("--target-dir").arg(&target));
                Command::new(target.join("release/libmf-peer"))
            }
            Program::Limma => {
                let mut script = Command::new("Rscript");
                script.arg(crate::root().join("benches/peers/limma.R"));
                script.envs(THREAD_VARIABLES.map(|name| (name, threads.to_string())));
                script
            }
        };
        match process::self_timed(program.arg(self.folder(data)?).arg(threads.to_string())) {
            Err(error) if error.downcast_ref().is_some_and(|cause: &std::io::Error| cause.kind() == NotFound) => {
                Ok(None)
            }
            run => Ok(Some(run?).filter(|run| !run.missing)),
        }
    }
}
