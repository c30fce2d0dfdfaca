//! Long tables, and designs.

use absentia_io::{DesignOptions, Error, MatrixFile, MatrixOptions, read_design, read_matrix};

use crate::{assert_refused, filled, shown, source, table, written};

const DIANN: &str = "Run,Protein.Group,Genes,PG.MaxLFQ,Precursor.Id,Precursor.Normalised,Q.Value,Decoy
b,P1,A,100,x2,10,0.01,0
b,P1,A,100,y2,20,0.01,0
a,P1,A,300,x2,30,0.01,0
a,P2,B,400,z2,40,0.01,0
b,P2,B,0,z2,0,0.01,0
b,P3,C,900,w2,90,0.01,1
";

fn read(text: &str, options: MatrixOptions) -> Result<MatrixFile, Error> {
    read_matrix(source(text), &options)
}

#[test]
fn a_report_is_pivoted_by_protein_and_comes_back_wide() {
    let file = table(DIANN);
    assert_eq!(filled(&file), b"Protein.Group\tGenes\tb\ta\nP1\tA\t100\t300\nP2\tB\t9.5\t400\n");
    assert!(written("out.csv", |output| file.layout.write_filled(&file.matrix, output)).ends_with(b"P2,B,NA,400\n"));
    assert!(!file.layout.is_verbatim());
    let picked = |pattern: &str| read(DIANN, MatrixOptions::default().with_columns(vec![pattern.into()])).unwrap();
    assert_eq!(shown(&picked("*").matrix), shown(&file.matrix));
    assert_eq!(filled(&picked("a")), b"Protein.Group\tGenes\tb\ta\nP1\tA\t100\t300\nP2\tB\tNA\t400\n");
    let precursors = read(DIANN, MatrixOptions::default().with_feature_columns(vec!["Precursor.Id".into()])).unwrap();
    assert_eq!(shown(&precursors.matrix), "b a | x2: 10 30 | y2: 20 NaN | z2: NaN 40");
    assert_refused(
        read(&DIANN.replace("100,y2", "150,y2"), Default::default()),
        &["line 3", "\"P1\"", "--feature-column"],
    );
    assert_refused(read(&DIANN.replace("300", "oops"), Default::default()), &["line 4", "oops"]);
}

#[test]
fn a_report_of_many_blocks_keeps_its_order_and_its_lines() {
    let row = |n: usize| format!("r{},P{},G,{},x,1,0.01,0\n", n / 20_000, n % 20_000, n + 100);
    let text = DIANN.lines().next().unwrap().to_owned() + "\n" + &String::from_iter((0..60_000).map(row));
    let matrix = table(&text).matrix;
    assert_eq!((matrix.rows(), matrix.row(19_999)), (20_000, &[20_099.0, 40_099.0, 60_099.0][..]));
    let unsigned = text.replacen("Protein.Group,Genes,PG.MaxLFQ,Precursor.Id", "gene,a,value,b", 1);
    assert_eq!(table(unsigned).matrix.values(), matrix.values());
    assert_refused(read(&(text + "r0,P0,G,7,x,1,0.01,0\n"), Default::default()), &["line 60002"]);
}

#[test]
fn peptides_are_summarised_without_a_drop_where_one_is_missing() {
    let rows =
        ["A,r1,1024", "A,r2,2048", "B,r1,4096", "B,r2,NA", "C,r1,256", "C,r2,512"].map(|row| format!("P,{row},1\n"));
    let matrix = table("ProteinName,PeptideSequence,Run,Intensity,BioReplicate\n".to_owned() + &rows.concat()).matrix;
    assert!((matrix.row(0)[0] - 1024.0).abs() < 1.0 && (matrix.row(0)[1] - 2048.0).abs() < 2.0, "{matrix:?}");
}

#[test]
fn any_table_of_features_samples_and_values() {
    let long = |header: &str, more: &str| {
        let rows = (0..9).map(|n| format!("f{},s{},{n}.5{}\n", n / 2, n % 2, more.replace('?', &n.to_string())));
        format!("{header}\n{}", String::from_iter(rows))
    };
    let expected = "s0 s1 | f0: 0.5 1.5 | f1: 2.5 3.5 | f2: 4.5 5.5 | f3: 6.5 7.5 | f4: 8.5 NaN";
    for (header, more) in [
        ("gene,sample,value", ""),
        ("name,variable,value", ""),
        ("Metabolite,Run,Area,RT", ",?.25"),
        ("thing,mouse,mg", ""),
    ] {
        assert_eq!(shown(&table(long(header, more)).matrix), expected, "{header}");
    }
    let unnamed_peptides = "protein,charge,run,intensity\nP,2,a,100\nP,2,a,900\nP,2,b,100\nQ,2,a,5\nQ,2,b,6\n";
    assert_refused(read(unnamed_peptides, Default::default()), &["line 3", "second, different value"]);
    let doubtful = long("thing,mouse,mg,purity", ",?.25");
    assert_refused(
        read(&doubtful, Default::default()),
        &["seems long", "--feature-column thing --sample-column mouse"],
    );
    let named =
        MatrixOptions::default().with_feature_columns(vec!["1".into()]).with_sample_columns(vec!["mouse".into()]);
    assert_refused(read(&doubtful, named.clone()), &["--value-column"]);
    assert_eq!(shown(&read(&doubtful, named.with_value_column("mg".to_owned())).unwrap().matrix), expected);
    assert_eq!(table("gene,run,intensity\nA,x,1.5\nB,x,2.5\nC,y,3.5\n").matrix.columns(), 1);
}

fn designed(text: &str, design: &str, options: &DesignOptions) -> Result<MatrixFile, Error> {
    read(text, MatrixOptions::default().with_design(read_design(source(design), options)?))
}

#[test]
fn a_design_picks_its_samples_by_their_bare_names() {
    for header in [
        "id,a1,odd,b1,b2",
        "id,A_1,odd,B1,b2",
        "Protein IDs,LFQ intensity a1,Intensity a1,LFQ intensity b1,LFQ intensity b2",
        "id,D:\\raw\\a1.raw,odd,/data/b1.mzML.gz,b2.d",
        "PG.Genes,[1] a1.raw.PG.Quantity,[1] a1.raw.PG.Qvalue,X.2..b1.htrms.PG.Quantity,[3] b2.d.PG.Quantity",
    ] {
        let design = "My study\nCondition;Sample;Plex\nB;b2;1\n\nA;a1;1\nB;b1;2\n";
        let design = if header.contains("A_1") { design.replace("a1", "a-1") } else { design.to_owned() };
        let file = designed(&format!("{header}\np,100,2,300,400\n"), &design, &Default::default()).unwrap();
        let (design, values) = (file.design.unwrap(), file.matrix.values());
        let (group, batch) = (design.group().unwrap(), design.batch().unwrap());
        assert_eq!((values, group.levels()), (&[100.0, 300.0, 400.0][..], &["B".to_owned(), "A".to_owned()][..]));
        assert_eq!((group.codes(), batch.codes()), (&[1, 0, 0][..], &[0, 1, 0][..]));
    }
}

#[test]
fn a_design_picks_rows_and_runs_too() {
    let design = read_design(source("a x\nc x\n"), &Default::default()).unwrap();
    let options = MatrixOptions::default().with_samples_in_rows(true).with_design(design);
    let file = read("sample,g\na,NA\nb,NA\nc,3\n", options).unwrap();
    assert_eq!(
        (shown(&file.matrix).as_str(), filled(&file)),
        ("a c | g: NaN 3", b"sample,g\na,9.5\nb,NA\nc,3\n".to_vec())
    );
    assert_eq!(shown(&designed(DIANN, "run\na.raw\n", &Default::default()).unwrap().matrix), "a | P1: 300 | P2: 400");
}

#[test]
fn covariates_are_numbers_or_indicators() {
    let options =
        DesignOptions::default().with_group("diet".to_owned()).with_covariates(vec!["age".into(), "Sex".into()]);
    let text = "sample,group,diet,age,sex\nb,1,x,30,f\na,2,y,41.5,m\n";
    let design = designed("id,a,b\np,1,2\n", text, &options).unwrap().design.unwrap();
    let covariates = Vec::from_iter(design.covariates().iter().map(|it| (it.name.as_str(), &it.values[..])));
    assert_eq!(
        (design.group().unwrap().name(), covariates),
        ("diet", vec![("age", &[41.5, 30.0][..]), ("sex=m", &[1.0, 0.0])])
    );
}

#[test]
fn a_design_that_does_not_fit_is_refused() {
    for (design, causes) in [
        ("sample,group\na,x\nc,x\n", ["line 3", "\"c\" is not in the table"]),
        ("sample,group\nb,x\n", ["line 2", "more than once"]),
        ("sample,group\na,x\na,y\n", ["line 3", "twice"]),
        ("sample,group\na,x\nb.raw,\n", ["line 3", "has no \"group\""]),
        ("sample,group\na,wild type\nb.raw,Wildtype\n", ["line 3", "spell them alike"]),
        ("sample,group\n", ["data", "no samples"]),
    ] {
        assert_refused(designed("id,a,x/b.raw,y/b.raw\np,1,2,3\n", design, &Default::default()), &causes);
    }
    let batch = DesignOptions::default().with_batch("day".to_owned());
    assert_refused(read_design(source("sample,group\na,x\n"), &batch), &["--batch day"]);
}
