use absentia_io::{Matrix, Ratings, TableWriter, read_matrix, read_ratings, write_matrix};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::damaged::read_every_way;
use crate::{filled, source, table, written};

/// Any text that could be an id, awkward characters included.
fn id() -> impl Strategy<Value = String> {
    "[a-c0-9é='@+#%!-]([a-c0-9 ,;:|\t\n\"'=(\\\\é漢]{0,9}[a-c0-9\"\\\\])?"
        .prop_filter("a cell with tabs and line breaks is taken for rows, and one with \\\" for R's", |id| {
            !(id.contains('\t') && id.contains('\n') || id.contains("\\\"") && id.contains(['\t', '\n']))
        })
}

fn cell() -> impl Strategy<Value = f64> {
    prop_oneof![
        Just(f64::NAN),
        -1e3..1e3,
        (-300..90).prop_map(|power| 1.5 * 10f64.powi(power)),
        (-9..9).prop_map(f64::from)
    ]
}

fn bits(matrix: &Matrix) -> Vec<Option<u64>> {
    matrix.values().iter().map(|value| (!value.is_nan()).then_some(value.to_bits())).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::with_cases(200) })]

    #[test]
    fn ratings_read_back_as_written(rows in prop::collection::vec((id(), id(), -20..20), 1..30), csv: bool) {
        let rows = Vec::from_iter(rows.into_iter().map(|(user, item, value)| (user, item, f64::from(value) / 2.0)));
        let bytes = written(if csv { "out.csv" } else { "out.tsv" }, |output| {
            let mut table = TableWriter::new(output, ["user", "item", "rating"])?;
            rows.iter().try_for_each(|(user, item, value)| table.row(|row| row.text(user).text(item).number(*value)))
        });
        let (found, expected) = (read_ratings(source(bytes), &Default::default())?.ratings, Ratings::from_triples(rows)?);
        prop_assert_eq!(Vec::from_iter(found.triples()), Vec::from_iter(expected.triples()));
    }

    #[test]
    fn a_matrix_reads_back_as_written_and_only_its_gaps_change(
        (columns, rows) in (2..6usize).prop_flat_map(|columns| (Just(columns), prop::collection::vec((id(), prop::collection::vec(cell(), columns)), 1..12))),
        csv: bool,
    ) {
        let (labels, cells): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
        let names = (0..columns).map(|column| format!("s{column}")).collect();
        let matrix = Matrix::new(labels.len(), columns, cells.concat())?.with_labels(Some(labels), Some(names))?;
        prop_assume!(matrix.missing() < matrix.values().len());
        let text = |matrix: &Matrix| written(if csv { "out.csv" } else { "out.tsv" }, |output| write_matrix(matrix, "id", output));
        let file = read_matrix(source(text(&matrix)), &Default::default())?;
        prop_assert_eq!(bits(&file.matrix), bits(&matrix));
        prop_assert_eq!(file.matrix.row_labels(), matrix.row_labels());
        prop_assert_eq!(filled(&file), text(&matrix.map(|value| if value.is_nan() { 9.5 } else { value })));
    }

    #[test]
    fn a_table_without_gaps_is_written_back_byte_for_byte(
        rows in prop::collection::vec(" ?\"?-?[0-9]\\.[0-9]{1,2}(e-?[0-9])? ?", 6),
        separator in "[,;\t|]",
        end in "\n|\r\n|\r|\n \n",
    ) {
        let closed = Vec::from_iter(rows.iter().map(|cell| if cell.contains('"') { format!("{cell}\"") } else { cell.clone() }));
        let text = Vec::from_iter(closed.chunks(2).map(|row| row.join(&separator))).join(&end);
        prop_assert_eq!(filled(&table(&text)), text.as_bytes());
    }

    #[test]
    fn no_text_causes_a_panic(text in "(user|item|id|NA|#1\\.[23]|[0-9]{1,4}|[a.,,;\t\t \"\\\\:\n\n\r#-]|\n){0,60}") {
        read_every_way(text.as_bytes());
    }
}
