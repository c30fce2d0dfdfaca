//! One small table of each tool, with the columns that could be taken for samples and are not.

use absentia_io::{LogMode, MatrixFile, MatrixOptions, read_matrix};

use crate::{assert_refused, filled, shown, source, table, written};

/// A table with this header, `|` standing for tabs. Columns marked `=` hold text, and the others numbers.
fn with_header(header: &str) -> String {
    let names = Vec::from_iter(header.split('|'));
    let row = |row: usize| {
        let cell = |(column, name): (usize, &&str)| match name.strip_prefix('=') {
            Some(_) => format!("t{column}r{row}"),
            None => format!("{}.5", 1000 * (row + 1) + column),
        };
        Vec::from_iter(names.iter().enumerate().map(cell)).join("\t") + "\n"
    };
    header.replace('=', "").replace('|', "\t") + "\n" + &String::from_iter((0..4).map(row))
}

fn summary(file: &MatrixFile) -> String {
    let samples = file.matrix.column_labels().unwrap().join("|");
    format!("{}: {} by {samples}", file.format, file.id_column.as_deref().unwrap_or("-"))
}

#[test]
fn each_format_gives_its_samples_and_labels_however_its_names_are_punctuated() {
    for (header, expected) in [
        (
            "=Protein IDs|Reporter intensity corrected 1|Reporter intensity corrected 1 p|Reporter intensity corrected 1 q|Reporter intensity 1 p|Intensity p",
            "MaxQuant table: Protein IDs by Reporter intensity corrected 1 p|Reporter intensity corrected 1 q",
        ),
        (
            "=Protein IDs|Reporter intensity 0|Reporter intensity 1|Reporter intensity count 0|Intensity",
            "MaxQuant table: Protein IDs by Reporter intensity 0|Reporter intensity 1",
        ),
        (
            "=Protein IDs|Ratio H/L|Ratio H/L a|Intensity|Intensity L|Intensity H|Intensity a|Intensity L a|Intensity H a",
            "MaxQuant table: Protein IDs by Intensity L a|Intensity H a",
        ),
        (
            "=Proteins|=Protein|=Amino acid|Position|Intensity|Intensity___1|Intensity a|Intensity b|Intensity a___1|Intensity a___2",
            "MaxQuant table: Protein_Amino acid_Position by Intensity a|Intensity b",
        ),
        ("=Protein IDs|=Reverse|iBAQ peptides|iBAQ|iBAQ a|iBAQ b", "MaxQuant table: Protein IDs by iBAQ a|iBAQ b"),
        ("=Genes|N.Sequences|N.Proteotypic.Sequences|mean.raw|b.raw", "DIA-NN matrix: Genes by mean.raw|b.raw"),
        (
            "=Peptide Sequence|Start|=Protein|=Protein ID|=Entry Name|a Spectral Count|a Intensity|b Intensity",
            "FragPipe table: Peptide Sequence by a Intensity|b Intensity",
        ),
        (
            "=Protein|=Protein ID|=Entry Name|Total Intensity|Razor Intensity|=Indistinguishable Proteins|126|127N",
            "FragPipe table: Protein by 126|127N",
        ),
        ("=Index|=Gene|Start|MaxPepProb|ReferenceIntensity|a|b", "TMT-Integrator report: Index by a|b"),
        (
            "=PG.ProteinGroups|=EG.PrecursorId|[1] a.PG.Quantity|[1] a.EG.Qvalue|[1] a.EG.TotalQuantity (Settings)",
            "Spectronaut pivot report: EG.PrecursorId by [1] a.EG.TotalQuantity (Settings)",
        ),
        (
            "=Master|=Accession|Abundance Ratio: (a) / (b)|Abundances (Grouped): a|Abundance: F1: 126|Abundance: F1: 127|Abundances Count: F1: 126",
            "Proteome Discoverer table: Accession by Abundance: F1: 126|Abundance: F1: 127",
        ),
        ("=peptide|=proteins|q_value|spectral_angle|a.mzML|b.mzML", "Sage table: peptide by a.mzML|b.mzML"),
        ("=|A_LFQ|B_LFQ|A|B", "AlphaPept table: - by A_LFQ|B_LFQ"),
        (
            "row ID|row m/z|row retention time|neutral M mass|a Peak height|a Peak area|b Peak area",
            "MZmine table: row ID by a Peak area|b Peak area",
        ),
        (
            "id|area|mz|rt|datafile:a:area|datafile:a:height|datafile:b:area",
            "MZmine table: id by datafile:a:area|datafile:b:area",
        ),
        ("=name|fold|mzmed|mzmin|rtmin|npeaks|a1|a2|pcgroup", "XCMS table: name by a1|a2"),
    ] {
        let file = table(with_header(header));
        assert_eq!(summary(&file), expected);
        assert_eq!(file.log_mode(LogMode::Auto) == LogMode::Always, !expected.starts_with("TMT"), "{header}");
        let dotted = table(with_header(&header.replace([' ', ':', '(', ')', '/'], ".")));
        assert_eq!((dotted.format, dotted.matrix.values()), (file.format, file.matrix.values()), "{header}");
    }
}

#[test]
fn one_common_word_is_no_signature() {
    let file = table("id,S1,S2,Contaminant\np1,0,1.5,\np2,-2.5,0,\n");
    assert_eq!((summary(&file).as_str(), file.matrix.missing()), ("table: id by S1|S2", 0));
}

#[test]
fn the_scale_of_a_format_holds_only_while_the_values_agree() {
    let mode = |header: &str, values: &str| table(format!("{header}\np,{values}\n")).log_mode(LogMode::Auto);
    let (raw, logged) = ("id,LFQ intensity a,LFQ intensity b", "Index,ReferenceIntensity,a,b");
    assert_eq!(["2e7,3e7", "0.9,1.2"].map(|values| mode(raw, values)), [LogMode::Always; 2]);
    assert_eq!(["24.2,25.1", "-0.3,100"].map(|values| mode(raw, values)), [LogMode::Auto; 2]);
    assert_eq!(["1,24.2,25.1", "1,2e7,3e7"].map(|values| mode(logged, values)), [LogMode::Never, LogMode::Auto]);
    assert_eq!(table(format!("{raw}\np,2e7,3e7\n")).log_mode(LogMode::Never), LogMode::Never);
}

#[test]
fn the_forms_of_a_site_are_features_and_unseen_ones_stay_empty() {
    let names = ["1 p___1", "1 p___2", "2 p___1", "2 p___2"].map(|name| format!("Reporter intensity corrected {name}"));
    let form = format!("Proteins,Gene names,{}\nP1,A,10,?,?,40\nP2,B,50,0,70,0\n", names.join(","));
    let file = table(form.replace('?', "0"));
    let samples = "Reporter intensity corrected 1 p Reporter intensity corrected 2 p";
    assert_eq!(shown(&file.matrix), format!("{samples} | P1___1: 10 NaN | P1___2: NaN 40 | P2___1: 50 70"));
    assert_eq!(file.genes.as_deref().unwrap(), ["A", "A", "B"]);
    assert_eq!(filled(&file), form.replace('?', "9.5").into_bytes());
}

#[test]
fn forms_whose_names_were_tidied_are_not_replicates() {
    let forms = |stem: &str| format!("{stem}___1|{stem}___2|{stem}___3");
    let channels = ["1", "2"].map(|channel| forms(&format!("Reporter intensity corrected {channel}"))).join("|");
    let wholes = "Intensity a 1|Intensity a 2|Intensity a 3";
    let replicates = format!("Intensity|{}|{wholes}|{}", forms("Intensity"), forms("Intensity a 1"));
    for (columns, samples) in [(&channels[..], 2), (&replicates, 3), (wholes, 3)] {
        let text = with_header(&format!("=Proteins|=Amino acid|{columns}"));
        let expected = table(&text).matrix;
        assert_eq!(expected.columns(), samples);
        for joint in [" ", "_", "..."] {
            assert_eq!(shown(&table(text.replace("___", joint)).matrix), shown(&expected), "{columns}");
        }
    }
    let plexes = with_header(&format!("=Protein IDs|{}", channels.replace("___", " plex ")));
    assert_eq!(table(plexes).matrix.columns(), 6);
}

#[test]
fn perseus_goes_by_its_types() {
    let file =
        table("a,b,Difference,Motif,Note,Name\n#!{Type}E,E,N,C,T,T\n#!{C:G}x,y,,,,\n1,2,NaN,m1,x,p\n3,4,5,m2,x,q\n");
    assert_eq!(summary(&file), "Perseus matrix: Name by a|b");
    assert_eq!(summary(&table(with_header("a|b|N: Score|=T: Name"))), "Perseus matrix: T: Name by a|b");
}

#[test]
fn mztab_is_read_from_its_section_and_the_rest_is_kept() {
    let form = "MTD|mzTab-version|1.0.0\nCOM|\"odd\n\nPRH|accession|protein_abundance_assay[1]|protein_abundance_assay[2]|protein_abundance_study_variable[1]\nPRT|P1|?|200|200\nCOM|between\nPRT|P2|300|400|null\n\nPSH|sequence\nPSM|PEPTIDE\n";
    let form = form.replace('|', "\t");
    let file = table(form.replace('?', "null"));
    assert_eq!(
        shown(&file.matrix),
        "protein_abundance_assay[1] protein_abundance_assay[2] | P1: NaN 200 | P2: 300 400"
    );
    assert_eq!(filled(&file), form.replace('?', "9.5").into_bytes());
    let small = "MTD\tmzTab-version\t2.0.0-M\nSMH\tSML_ID\tmass\tabundance_assay[1]\tabundance_study_variable[1]\nSML\t7\t1.5\t20\t20\n";
    assert_eq!(shown(&table(small).matrix), "abundance_assay[1] | 7: 20");
    assert_refused(
        read_matrix(source(form.replace("abundance", "score")), &MatrixOptions::default()),
        &["no abundance"],
    );
}

#[test]
fn olink_has_its_samples_in_rows() {
    let form = "study,v1,,\nNPX data,,,\nPanel,x,x,x\nAssay,IL6,TNF,Plate ID\nOlinkID,OID1,OID2,\n,,,\ns1,1.5,?,p1\ns2,0,2,p1\n,,,\nLOD,1,,\nMissing Data freq.,5%,0%,\n";
    let file = table(form.replace('?', "No Data"));
    assert_eq!(shown(&file.matrix), "s1 s2 | OID1: 1.5 0 | OID2: NaN 2");
    assert_eq!((filled(&file), file.log_mode(LogMode::Auto)), (form.replace('?', "9.5").into_bytes(), LogMode::Never));
    let reversed = form.lines().map(|line| Vec::from_iter(line.rsplit(',')).join(",") + "\n");
    assert_eq!(shown(&table(String::from_iter(reversed).replace('?', "")).matrix), "s1 s2 | OID2: NaN 2 | OID1: 1.5 0");
    let tidy = written("tidy.csv", |output| file.write_tidy(&file.matrix, output));
    assert_eq!(tidy, b"OlinkID,gene,s1,s2\nOID1,IL6,1.5,0\nOID2,TNF,NA,2\n");
}

#[test]
fn somascan_has_its_aptamers_described_above_the_header() {
    let form = "^HEADER\n!Version|1.2\n^TABLE_BEGIN\n||SeqId|1-1|2-8\n||EntrezGeneSymbol|A|B\n||Dilution|20|20\nScale|SampleId|||\n0.9|s1||100|?\n1.1|s2||300|400\n".replace('|', "\t");
    let file = table(form.replace('?', "NA"));
    assert_eq!(shown(&file.matrix), "s1 s2 | 1-1: 100 300 | 2-8: NaN 400");
    assert_eq!((filled(&file), file.genes.unwrap().concat()), (form.replace('?', "9.5").into_bytes(), "AB".into()));
    let plates = table(form.replace("Scale\t", &("\t\tCal\t1\t1\n".repeat(450) + "Scale\t")).replace('?', "NA"));
    assert_eq!((shown(&plates.matrix), plates.genes.unwrap().concat()), (shown(&file.matrix), "AB".into()));
}

#[test]
fn ms_dial_has_statistics_named_like_samples() {
    let above = ",,Class,a,a,NA,NA\n,,Injection order,1,2,NA,NA\n,,Batch ID,1,1,Average,Stdev\n".replace(',', "\t");
    let file = table(above + &with_header("Alignment ID|Average Mz|=MS/MS spectrum|a1|a2|a|a"));
    assert_eq!(summary(&file), "MS-DIAL table: Alignment ID by a1|a2");
}

#[test]
fn a_tool_s_table_without_quantities_is_refused() {
    let text = with_header("=Protein IDs|Peptides|Mol. weight [kDa]|Score|Intensity|=Reverse");
    assert_refused(read_matrix(source(text), &MatrixOptions::default()), &["MaxQuant", "no column of quantities"]);
}
