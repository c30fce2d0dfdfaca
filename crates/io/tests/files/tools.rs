//! Files in the shapes that particular tools write.

use absentia_io::read_matrix;

use crate::{assert_refused, filled, shown, source, table, written};

/// Reads `form`, with `|` for tabs and `?` for `gap`, and checks that only the gaps change on writing.
#[track_caller]
fn check(form: &str, gap: &str, format: &str, expected: &str) {
    let form = form.replace('|', "\t");
    let file = table(form.replace('?', gap));
    assert_eq!((file.format.to_string().as_str(), shown(&file.matrix).as_str()), (format, expected));
    assert_eq!(String::from_utf8(filled(&file)).unwrap(), form.replace('?', "9.5"));
}

const MAXQUANT: &str = "Protein IDs|Peptides|Intensity|Intensity A|LFQ intensity A|LFQ intensity B|Only identified by site|Reverse|Potential contaminant|id
REV__P0|1|5|5|0|7||+||0
P1;P2|3|9|0|100|?||||1
P3|1|5|5|0|7|+|||2
P4|2|9|9|?|250||||3
CON__P5|1|5|5|8|0|||+|4
";

#[test]
fn maxquant() {
    check(MAXQUANT, "0", "MaxQuant table", "LFQ intensity A LFQ intensity B | P1;P2: 100 NaN | P4: NaN 250");
    check(
        &MAXQUANT.replace(' ', "."),
        "0",
        "MaxQuant table",
        "LFQ.intensity.A LFQ.intensity.B | P1;P2: 100 NaN | P4: NaN 250",
    );
    check(
        "Protein IDs|Intensity|Intensity A|Intensity B|Reverse\nP1|3|3|?|\n",
        "0",
        "MaxQuant table",
        "Intensity A Intensity B | P1: 3 NaN",
    );
}

#[test]
fn rows_kept_out_of_the_fit_have_no_standard_errors() {
    let file = table(MAXQUANT.replace('|', "\t").replace('?', "0"));
    assert_eq!(file.excluded_rows, 3);
    let errors = file.matrix.map(|value| if value.is_nan() { 0.5 } else { 0.0 });
    let text = String::from_utf8(written("se", |output| file.layout.write_replaced(&errors, output))).unwrap();
    let cells = Vec::from_iter(text.lines().skip(1).map(|line| Vec::from_iter(line.split('\t'))[4..6].join(" ")));
    assert_eq!(cells, ["NA 0", "0 0.5", "NA 0", "0.5 0", "0 NA"]);
}

#[test]
fn diann_and_fragpipe() {
    let diann = "Protein.Group|Protein.Names|Genes|First.Protein.Description|N.Sequences|N.Proteotypic.Sequences|D:\\a.raw|D:\\b.raw\nP1|X_HUMAN|X||4|3|3.2e+07|?\nP2|Y_HUMAN|||2|2|?|15\n";
    check(diann, "", "DIA-NN matrix", "D:\\a.raw D:\\b.raw | P1: 32000000 NaN | P2: NaN 15");
    let fragpipe = "Protein|Protein ID|Entry Name|a Spectral Count|a Intensity|a MaxLFQ Intensity|b MaxLFQ Intensity\nsp1|P1|X|3|5|6|?\n";
    check(fragpipe, "0.0", "FragPipe table", "a MaxLFQ Intensity b MaxLFQ Intensity | sp1: 6 NaN");
}

#[test]
fn geo() {
    let geo = "!Series_title|\"A study\"\n\n!Sample_row_count|\"2\"|\"2\"\n!series_matrix_table_begin\n\"ID_REF\"|\"GSM1\"|\"GSM2\"\n20|1.5|?\n21|?|3\n!series_matrix_table_end\n";
    check(geo, "null", "GEO series matrix", "GSM1 GSM2 | 20: 1.5 NaN | 21: NaN 3");
    let cut = geo.replace('|', "\t").replace('?', "").replace("!series_matrix_table_end\n", "");
    assert_refused(read_matrix(source(cut), &Default::default()), &["line 7", "cut short"]);
}

#[test]
fn gct() {
    let old = "#1.2\n2|2\nName|Description|a|b\n1|7|1.5|?\n2|8|2|3\n";
    check(old, "", "GCT file", "a b | 1: 1.5 NaN | 2: 2 3");
    check(
        "#1.3||||\n1|2|2|2|\nid|entrez|x|a|b\ndose|||10|20\ncell|na|na|MCF7|NA\ng|55|NA|?|3\n",
        "NaN",
        "GCT file",
        "a b | g: NaN 3",
    );
    for (promise, cause) in [
        ("3|2", "promises 3 rows"),
        ("2|3", "promises 5"),
        ("4000000000|4000000000", "promises"),
        ("two", "second line"),
    ] {
        let text = old.replacen("2|2", promise, 1).replace('|', "\t").replace('?', "");
        assert_refused(read_matrix(source(text), &Default::default()), &[cause]);
    }
}

#[test]
fn pcl() {
    let expected = "a b | 10: 1.5 NaN | 11: 2 3";
    check("YORF|NAME|GWEIGHT|a|b\nEWEIGHT|||1|1\n10|x|1|1.5|?\n11|y|1|2|3\n", "", "PCL file", expected);
    check("UID|NAME|GWEIGHT|a|b\n10|10|0.5|1.5|?\n11|11|1|2|3\n", "", "PCL file", expected);
    check("UID|a|b\nEWEIGHT|1|1\n10|1.5|?\n11|2|3\n", "", "PCL file", expected);
    check("|a|b\n10|1.5|?\n11|2|3\n", "", "table", expected);
}

#[test]
fn r_write_table() {
    check("\"a 1\" \"b\"\n\"g \\\"1\\\"\" 1.5 ?\n\"2\" 2 3\n", "NA", "R table", "a 1 b | g \"1\": 1.5 NaN | 2: 2 3");
    check("\"0\"|\"7\"\n\"1\"|1.5|?\n\"2\"|2|3\n", "NA", "R table", "0 7 | 1: 1.5 NaN | 2: 2 3");
    check("\"x\"\n\"g1\" 1.5\n\"g2\" ?\n", "NA", "R table", "x | g1: 1.5 | g2: NaN");
    assert_eq!(
        shown(&table("\"a\" \"b\"\n\"g1\" 1,5 2,5\n\"g2\" 3,5 4,5\n").matrix),
        "a b | g1: 1.5 2.5 | g2: 3.5 4.5"
    );
}
