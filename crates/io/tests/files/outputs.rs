use std::fs;
use std::io::Read;
use std::path::Path;

use absentia_io::{Error, Matrix, Output, TableWriter, write_matrix};

use crate::{assert_refused, written};

fn output_with(path: &Path, text: &str) -> Output {
    let mut output = Output::create(path).unwrap();
    output.write_bytes(text.as_bytes()).unwrap();
    output
}

fn labels(output: &mut Output) -> Result<(), Error> {
    let mut table = TableWriter::new(output, ["id", "n"])?;
    for label in ["=1+1", "@SUM(A1)", "-2+3", " +cmd", "-17", "a;=b", "x,\"y\"", "a\tb"] {
        table.row(|row| row.text(label).number(-0.5))?;
    }
    table.row(|row| row.integer(3).single(0.1))
}

#[test]
fn formulas_stay_text_and_numbers_stay_numbers() {
    let csv = "id,n\n'=1+1,-0.5\n'@SUM(A1),-0.5\n'-2+3,-0.5\n' +cmd,-0.5\n-17,-0.5\n\"a;=b\",-0.5\n\"x,\"\"y\"\"\",-0.5\n\"a\tb\",-0.5\n3,0.1\n";
    assert_eq!(String::from_utf8(written("out.CSV", labels)).unwrap(), csv);
    assert!(written("out.tsv", labels).starts_with(b"id\tn\n'=1+1\t-0.5\n'@SUM(A1)\t-0.5\n'-2+3\t"));
    let mut unpacked = String::new();
    flate2::read::GzDecoder::new(&written("out.csv.gz", labels)[..]).read_to_string(&mut unpacked).unwrap();
    assert_eq!(unpacked, csv);
}

#[test]
fn a_handle_stays_as_it_is_in_tsv_and_is_noted() {
    let (folder, note) = (tempfile::tempdir().unwrap(), std::sync::Arc::default());
    let mut output = Output::create(folder.path().join("out.tsv")).unwrap().noting_formulas(Clone::clone(&note));
    TableWriter::new(&mut output, ["@ann", "'@ann"]).unwrap();
    output.commit().unwrap();
    assert_eq!(fs::read_to_string(folder.path().join("out.tsv")).unwrap(), "@ann\t''@ann\n");
    assert_eq!(note.get().unwrap(), "@ann");
    assert_eq!(absentia_io::printable("a\x1b[2J\u{9b}\tb\r\n"), "a\\u{1b}[2J\\u{9b}\tb\n");
}

#[test]
fn a_tidy_matrix_has_only_labels_and_values() {
    let matrix = Matrix::new(2, 2, vec![1.0, f64::NAN, 1e-20, 0.1 + 0.2])
        .unwrap()
        .with_labels(None, Some(vec!["a".into(), "b".into()]))
        .unwrap();
    assert_eq!(
        written("out", |output| write_matrix(&matrix, "id", output)),
        b"id\ta\tb\n1\t1\tNA\n2\t1e-20\t0.30000000000000004\n"
    );
}

#[test]
fn nothing_changes_until_the_commit() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.tsv");
    fs::write(&path, "old").unwrap();
    let abandoned = output_with(&path, &"new".repeat(100_000));
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    drop(abandoned);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);

    let twice = [output_with(&path, "one"), output_with(&folder.path().join(".").join("out.tsv"), "two")];
    assert_refused(Output::commit_all(twice), &["two different outputs"]);
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    output_with(&path, "new").commit().unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), "new");
}

#[test]
fn an_impossible_output_is_refused_at_once() {
    let folder = tempfile::tempdir().unwrap();
    assert_refused(Output::create(folder.path().join("no/out.tsv")).map(drop), &["out.tsv"]);
    assert!(Output::create(folder.path()).is_err());
    assert_refused(Output::create(folder.path().join("out.xlsx")).map(drop), &[".tsv"]);
}

#[cfg(unix)]
#[test]
fn links_permissions_and_pipes_survive() {
    use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};

    let folder = tempfile::tempdir().unwrap();
    let (file, link, fifo) = (folder.path().join("file"), folder.path().join("link"), folder.path().join("fifo"));
    symlink("file", &link).unwrap();
    output_with(&link, "first").commit().unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o600)).unwrap();
    output_with(&link, "second").commit().unwrap();
    assert!(link.is_symlink());
    assert_eq!(fs::read_to_string(&file).unwrap(), "second");
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);

    assert!(std::process::Command::new("mkfifo").arg(&fifo).status().unwrap().success());
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| fs::read_to_string(&fifo).unwrap());
        output_with(&fifo, "piped").commit().unwrap();
        assert_eq!(reader.join().unwrap(), "piped");
    });
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| drop(fs::File::open(&fifo)));
        let output = output_with(&fifo, "unheard");
        reader.join().unwrap();
        assert!(output.commit().unwrap_err().is_broken_pipe());
    });
    assert!(fs::metadata(&fifo).unwrap().file_type().is_fifo());
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_for_one_output_keeps_the_others_as_they_were() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.tsv");
    fs::write(&path, "old").unwrap();
    let outputs = [output_with(&path, "new"), output_with(Path::new("/dev/full"), "lost")];
    assert_refused(Output::commit_all(outputs), &["/dev/full"]);
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
}
