//! Inputs that no person would write. Each must give a result or an error that names the file.

use absentia_io::{
    Error, MatrixOptions, RatingsOptions, read_candidates, read_matrix, read_pairs, read_ratings, read_users,
};

use crate::{gzip, source, utf16, workbook, written};

pub fn read_every_way(bytes: &[u8]) {
    let (long, wide) = (RatingsOptions::default(), RatingsOptions::default().with_wide(true));
    let unchanged = |file: absentia_io::MatrixFile| {
        let text = written("out", |output| file.layout.write_filled(&file.matrix, output));
        assert!(text == bytes || !bytes.is_ascii() || bytes.starts_with(b"PK"));
    };
    let results: [Result<(), Error>; 6] = [
        read_ratings(source(bytes), &long).map(drop),
        read_ratings(source(bytes), &wide).map(drop),
        read_pairs(source(bytes), &long, None).map(drop),
        read_users(source(bytes), &long, None).map(drop),
        read_candidates(source(bytes), &long, None).map(drop),
        read_matrix(source(bytes), &MatrixOptions::default()).map(unchanged),
    ];
    for error in results.into_iter().filter_map(Result::err) {
        assert!(error.to_string().starts_with("data"), "{error}");
    }
}

#[test]
fn a_file_that_is_cut_or_changed_anywhere() {
    let log = "user,item,rating,date\n\"a,b\",1,4.5,01/02/2024\nc,1,3,2024-03-01 10:00\n";
    let gct = "#1.3\n1\t2\t1\t1\nid\tx\ta\tb\ndose\t\t1\t2\ng\ty\t\t3\n";
    let geo = "!Series_x\n!series_matrix_table_begin\nID_REF\ta\n1\t2\n!series_matrix_table_end\n";
    for file in
        [log.into(), gct.into(), geo.into(), gzip(log), utf16(gct, u16::to_le_bytes), workbook(&[("Data", log)])]
    {
        for at in (0..file.len()).step_by(file.len().div_ceil(100)) {
            read_every_way(&file[..at]);
            for byte in *b"\"\n9\xff" {
                read_every_way(&[&file[..at], &[byte], &file[at + 1..]].concat());
            }
        }
    }
}
