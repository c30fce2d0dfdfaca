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

#[test]
fn a_simulation_replaces_nothing_unless_forced() {
    let desk = Desk::with_data();
    let earlier = desk.read("log.tsv");
    desk.fails("ratings simulate -o . --users 50", 2, &["log.tsv", "--force"]);
    desk.ok("ratings simulate -o . --users 50 --force");
    assert_ne!(desk.read("log.tsv"), earlier);
}

#[test]
#[cfg(unix)]
fn the_file_behind_standard_input_is_an_input() {
    let desk = Desk::with_data();
    let before = desk.contents();
    assert_eq!(desk.shell("absentia ratings fit - -o log.tsv < log.tsv").status.code(), Some(2));
    assert!(desk.contents() == before);
}

#[test]
fn earlier_draws_are_not_left_among_new_ones() {
    let desk = Desk::with_data();
    desk.ok("matrix impute input.tsv -o out.tsv --draws 4");
    desk.fails("matrix impute input.tsv -o out.tsv --draws 2", 2, &["out.draw3.tsv to out.draw4.tsv"]);
}

#[test]
fn a_bad_name_is_refused_before_the_input_is_opened() {
    let desk = Desk::new();
    for (options, cause) in
        [("-o a.xlsx", ".tsv"), ("-o a --se a", "two different"), ("--report a.parquet", "only a table")]
    {
        desk.fails(&format!("matrix impute absent.tsv {options}"), 2, &[cause]);
    }
}

#[test]
fn a_long_report_is_not_replaced_by_its_pivot() {
    let desk = Desk::new();
    desk.write("long.csv", "gene,sample,value\na,x,1\na,y,2\nb,x,3\nb,y,NA\n");
    desk.fails("matrix impute long.csv -o long.csv", 2, &["would be lost"]);
    assert_eq!(desk.ok("matrix impute long.csv --method row-mean --log never"), "gene\tx\ty\na\t1\t2\nb\t3\t3\n");
}

#[test]
fn ids_come_back_from_every_kind_of_output() {
    let desk = Desk::new();
    desk.write("log.csv", "user,item,rating\n@ann,=1+1,4\n@ann,x,2\n-b(,x,5\n-b(,''+c,1\n");
    desk.ok("ratings fit log.csv -o m --method biases");
    let expected = desk.ok("ratings predict m log.csv");
    assert!(expected.contains("@ann\t=1+1\t"));
    for name in ["out.csv", "out.tsv", "out.parquet"] {
        desk.ok(&format!("ratings predict m log.csv -o {name}"));
        assert_eq!(desk.ok(&format!("ratings predict m {name}")), expected);
    }
    assert!(desk.read("out.tsv").contains("\t'=1+1\t"));
}

#[test]
fn warnings_come_last_and_escape_codes_are_spelled_out() {
    let desk = Desk::new();
    desk.write("odd.csv", "id,a\x1b[2J,b\np,1.5,2.5\np,2.5,NA\nq,3.5,1.5\n");
    let summary = String::from_utf8(desk.run("matrix impute odd.csv --method row-mean").stderr).unwrap();
    let warnings = Vec::from_iter(summary.lines().skip_while(|line| !line.starts_with("Warning: ")));
    assert!(
        warnings.iter().all(|line| line.starts_with("Warning: ")) && warnings[0].contains("--id-column"),
        "{summary}"
    );
    assert!(summary.contains("a\\u{1b}[2J") && !summary.contains('\x1b'));
}

#[test]
#[cfg(target_os = "linux")]
fn input_beyond_the_memory_at_hand_is_refused() {
    let desk = Desk::new();
    for (row, command) in [("g,1,2", "matrix"), ("1,2,3", "ratings")] {
        let output = desk.shell(&format!("ulimit -v 600000; yes {row} | absentia {command} inspect - --threads 1"));
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&output.stderr).contains("would not fit in memory"));
    }
}
