//! Inputs that no person would write. Each must give a result or an error that names the file.

use absentia_io::{
    Error, MatrixOptions, RatingsOptions, read_candidates, read_matrix, read_pairs, read_ratings,
    read_users,
};

use crate::{source, written};

pub fn read_every_way(bytes: &[u8]) {
    let (long, wide) = (
        RatingsOptions::default(),
        RatingsOptions {
            wide: true,
            ..Default::default()
        },
    );
    let unchanged = |file: absentia_io::MatrixFile| {
        let text = written("out", |output| {
            file.layout.write_filled(&file.matrix, output)
        });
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
