//! The command, as users run it.

mod differential;
mod fixtures;
mod lists;
mod manual;
mod matrix;
mod outputs;
mod ratings;
mod selection;

use std::process::{Command, Output};

const BINARY: &str = env!("CARGO_BIN_EXE_absentia");
const RATING_METHODS: [&str; 9] =
    ["exposure", "mar", "cpt-v", "logit-vd", "mf", "item-knn", "biases", "constant", "popularity"];

/// A scratch folder in which to run commands.
struct Desk(tempfile::TempDir);

impl Desk {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With a simulated `log.tsv`, `survey.tsv`, `test.tsv` and `input.tsv`.
    fn with_data() -> Self {
        let desk = Self::new();
        desk.ok("ratings simulate -o . --users 200 --items 40");
        desk.ok("matrix simulate -o . --rows 90 --columns 9");
        desk
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path());
        command
    }

    fn run(&self, arguments: &str) -> Output {
        self.command(BINARY).args(arguments.split_whitespace()).output().unwrap()
    }

    /// Runs a command that must succeed, and returns its standard output.
    fn ok(&self, arguments: &str) -> String {
        let output = self.run(arguments);
        assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Runs a command that must exit with `code`, name each of `causes`, and leave the folder as it was.
    fn fails(&self, arguments: &str, code: i32, causes: &[&str]) {
        let before = self.contents();
        let output = self.run(arguments);
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(code), "{arguments}: {message}");
        let error = message.split_once("error: ").expect("an error").1;
        assert!(causes.iter().all(|cause| error.contains(cause)), "{arguments}: {message}");
        assert!(output.stdout.is_empty() && self.contents() == before, "{arguments} left output");
    }

    fn contents(&self) -> std::collections::BTreeMap<std::path::PathBuf, Vec<u8>> {
        let paths = std::fs::read_dir(self.0.path()).unwrap().map(|entry| entry.unwrap().path());
        paths.map(|path| (path.clone(), std::fs::read(path).unwrap())).collect()
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), content).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// Runs a shell script with the command on its path.
    #[cfg(unix)]
    fn shell(&self, script: &str) -> Output {
        let folder = std::path::Path::new(BINARY).parent().unwrap().display();
        let path = format!("{folder}:{}", std::env::var("PATH").unwrap());
        self.command("sh").args(["-ec", script]).env("PATH", path).output().unwrap()
    }
}

fn cells(table: &str) -> Vec<Vec<&str>> {
    table.lines().map(|line| line.split('\t').collect()).collect()
}

fn column<'a>(table: &'a str, name: &str) -> Vec<&'a str> {
    let rows = cells(table);
    let at = rows[0].iter().position(|header| *header == name).unwrap_or_else(|| panic!("no {name} in {:?}", rows[0]));
    rows[1..].iter().map(|row| row[at]).collect()
}
