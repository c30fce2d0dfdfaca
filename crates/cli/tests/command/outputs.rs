//! Files appear whole or not at all, and no input is lost.

use crate::{BINARY, Desk};
use std::process::Stdio;

#[test]
fn only_the_filled_table_may_replace_its_input() {
    let desk = Desk::with_data();
    for command in [
        "ratings fit log.tsv -o ./log.tsv",
        "ratings survey log.tsv -o log.tsv",
        "matrix impute input.tsv --se input.tsv",
        "matrix impute input.tsv --tidy -o input.tsv",
    ] {
        desk.fails(command, 2, &["would be lost"]);
    }
    desk.fails("matrix impute input.tsv -o same --se same", 2, &["same"]);
    let filled = desk.ok("matrix impute input.tsv");
    desk.ok("matrix impute input.tsv -o input.tsv");
    assert_eq!(desk.read("input.tsv"), filled);
}

#[test]
fn a_closed_pipe_is_quiet_and_the_files_still_appear() {
    let desk = Desk::with_data();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = desk
        .command(BINARY)
        .args("matrix impute input.tsv --noise found.tsv -q".split(' '))
        .stdout(writer)
        .output()
        .unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
    assert!(desk.read("found.tsv").starts_with("axis"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_leaves_the_earlier_outputs() {
    let desk = Desk::with_data();
    desk.write("model", "earlier");
    desk.fails("matrix impute input.tsv -o /dev/full --save model", 1, &["/dev/full", "space"]);
    let limited = desk.shell("trap '' XFSZ; ulimit -f 1; absentia ratings fit log.tsv -o model");
    assert_eq!((limited.status.code(), desk.read("model").as_str()), (Some(1), "earlier"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_kill_leaves_the_earlier_output_and_nothing_else() {
    use std::io::BufRead;
    let desk = Desk::with_data();
    desk.write("model", "earlier");
    let before = desk.contents();
    let arguments = "ratings fit log.tsv --survey - -o model".split(' ');
    let mut child = desk.command(BINARY).args(arguments).stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // Once the log has been read the output is open, and the command waits for its survey.
    let first = std::io::BufReader::new(child.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
    assert!(first.starts_with("Read log.tsv"));
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(desk.contents() == before);
}

#[test]
fn a_model_may_be_gzipped() {
    let desk = Desk::with_data();
    let [plain, zipped] = ["m", "m.gz"].map(|name| {
        desk.ok(&format!("ratings fit log.tsv -o {name} --method biases"));
        desk.ok(&format!("ratings predict {name} test.tsv"))
    });
    assert_eq!(plain, zipped);
}
