//! What the name of a column or a row says about it.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::pattern::spaced;
use crate::text::{is_total, name_key};

type Words = LazyLock<HashSet<&'static str>>;

/// Names of a column of labels.
static LABELS: Words = Words::new(|| {
    let words = "id ids idref uid yorf orf name names rowname rownames row index unnamed0 key label gene genes \
        symbol genesymbol genename feature features probe probeset protein proteins accession peptide metabolite \
        compound variable sample samples samplename subject patient user users username customer person respondent \
        clone imageclone entrez entrezgene spot indexlevel0 participant uniprot";
    words.split(' ').collect()
});

/// Words of which the names of annotations are made, as in `Mol. weight [kDa]`.
static ANNOTATIONS: Words = Words::new(|| {
    let words = "accession adj adjusted age all annotation aas average avg batch calc category charge chr \
        chrom chromosome class clone cluster code comment comments condition confidence contaminant decoy reverse content count counts \
        coverage cv da date description dose effective end entrez exp fc fdr fold change gc gene genes gorder group \
        gweight id ids in index injection kda label len length location log log2 log10 logfc m mass mean median min \
        missing mol molecular mw mz n name names no note notes nr num number of order p padj pep peps peptide peptides \
        percent pi plate pos position probability probe protein proteins psm psms pval pvalue q qval qvalue rank \
        razor replicate retention row rt run score sd sequence sequences sex site size spectra spectral start \
        stdev stop strand sum symbol taxid time title total transcript type unique value weight well width z";
    words.split(' ').collect()
});

/// Words that make a column a statistic of the samples or of the identification, whatever else its name has.
static STATISTICS: Words = Words::new(|| {
    let words = "pvalue pval qvalue qval padj fdr logfc log2fc foldchange change difference mean average avg median stdev stddev \
        variance score probability coverage peptides psms spectral retention detection";
    words.split(' ').collect()
});

/// Words for what an instrument measures.
const MEASURES: &str = "intensity intensities area height abundance abundances quantity lfq maxlfq ibaq tpm fpkm rpkm";
/// Other words for a kind of value, and for what was done to it.
static QUANTITIES: Words = Words::new(|| {
    let words = "count counts reads cpm ratio signal conc concentration amount volume raw norm normalized \
        normalised scaled centered centred corrected adjusted imputed unshared error ef zscore vsn loess quantile log log2 log10";
    words.split(' ').chain(MEASURES.split(' ')).collect()
});

/// Names of a row that describes the samples.
const ANNOTATION_ROWS: &str =
    "eorder label labels class group groups condition batch type sampletype treatment unit units";

/// The words of a name in lower case, split at punctuation and where a capital follows two small letters.
fn words(name: &str) -> Vec<String> {
    let (mut words, mut before) = (Vec::<String>::new(), [' '; 2]);
    for letter in name.chars() {
        let is_hump = before.iter().all(|letter| letter.is_lowercase()) && letter.is_uppercase();
        match words.last_mut() {
            _ if !letter.is_alphanumeric() => {}
            Some(word) if before[1].is_alphanumeric() && !is_hump => word.extend(letter.to_lowercase()),
            _ => words.push(letter.to_lowercase().collect()),
        }
        before = [before[1], letter];
    }
    words
}

/// Whether a column of this name holds ids.
pub(super) fn is_label_name(name: &str) -> bool {
    LABELS.contains(name_key(name).as_str()) || is_id_name(name)
}

/// Whether the name says so in as many words, as `PatientID` does.
pub(super) fn is_id_name(name: &str) -> bool {
    name_key(name).strip_suffix("id").is_some_and(|stem| LABELS.contains(stem))
        || words(name).last().is_some_and(|word| word == "id" || word == "ids")
}

/// Whether a column of this name describes the rows instead of measuring them.
///
/// A name that ends in a number is not one, so that samples may be called `RT_1` or `Pep2`.
pub(super) fn is_annotation_name(name: &str) -> bool {
    if is_numbered(name) || is_file(name) {
        return false;
    }
    let (key, words) = (name_key(name), words(name));
    let known = ANNOTATIONS.contains(key.as_str()) || words.iter().all(|word| ANNOTATIONS.contains(word.as_str()));
    let is_count = name.starts_with("# ") || words.iter().any(|word| word == "peptides" || word == "psms");
    (key.len() > 1 && known) || is_count || is_total(name.as_bytes())
}

const EXTENSIONS: &str = "gz raw mzml mzxml wiff dia htrms cdf mgf cel bam";

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

/// Whether `name` is that of an instrument's file.
pub(super) fn is_file(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, ending)| ending == "d" || is_in(EXTENSIONS, ending))
}

pub(super) fn is_numbered(name: &str) -> bool {
    name.ends_with(|letter: char| letter.is_ascii_digit())
}

/// Whether a row with this label, right below the header, describes the samples.
/// Only PCL's weights may be fractions.
pub(super) fn is_annotation_row(label: &[u8], has_fractions: bool) -> bool {
    let key = name_key(label);
    label.starts_with(b"#!{")
        || key == "eweight"
        || (!has_fractions && ANNOTATION_ROWS.split(' ').any(|word| word == key))
}

/// A name without its numbers, which replicates share: `Ctrl_1` and `Ctrl_12` give `ctrl`.
/// The names of raw files all have one stem, whatever else they say.
pub(super) fn stem(name: &str) -> String {
    if is_file(name) {
        return ".".into();
    }
    name_key(name).replace(|letter: char| letter.is_ascii_digit(), "")
}

/// Whether a column of this name sums up or scores the samples, as `mean_ctrl` and `P.Value A vs B` do.
pub(super) fn is_statistic_name(name: &str) -> bool {
    let words = if is_file(name) { Vec::new() } else { words(name) };
    let is_test = |pair: &[String]| matches!((&*pair[0], &*pair[1]), ("p" | "q", "value" | "val") | ("m", "z"));
    words.iter().any(|word| STATISTICS.contains(word.as_str())) || words.windows(2).any(is_test)
}

/// Whether any word of `name` is one that annotations have.
pub(super) fn has_annotation_word(name: &str) -> bool {
    words(name).iter().any(|word| word.len() > 1 && ANNOTATIONS.contains(word.as_str()))
}

/// The words of a name that say what kind of value it holds, and the others: `Area: a 1` gives `area` and `a 1`.
pub(super) fn quantity_and_sample(name: &str) -> (String, String) {
    if is_file(name) {
        return (String::new(), name.to_owned());
    }
    let words = words(&name.replace(".raw", "").replace(".RAW", ""));
    let (quantity, sample): (Vec<_>, Vec<_>) = words.into_iter().partition(|word| QUANTITIES.contains(word.as_str()));
    (quantity.join(" "), sample.join(" "))
}

/// Whether a `quantity` from [`quantity_and_sample`] is plainly a measurement.
pub(super) fn is_measure(quantity: &str) -> bool {
    quantity.split(' ').any(|word| is_in(MEASURES, word))
}

/// A sample's name without what tools put around it: the quantity, Spectronaut's number, a folder and an extension.
pub(crate) fn bare_name(name: &str) -> String {
    const BEFORE: &str = "lfq maxlfq intensity reporter corrected ibaq abundance abundances normalized scaled area \
        norm datafile protein peptide smallmolecule";
    const AFTER: &str = "intensity maxlfq lfq razor peak area height pg eg fg pep ptm quantity ms1quantity \
        ms2quantity log2quantity totalquantity settings sample";
    let name = name.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or(name);
    // R writes Spectronaut's `[1] ` as `X.1..`.
    let is_number = |text: &str| text.parse::<u32>().is_ok();
    let unnumbered = |(open, close)| Some(name.strip_prefix(open)?.split_once(close).filter(|it| is_number(it.0))?.1);
    let name = [("[", "]"), ("X.", "..")].into_iter().find_map(unnumbered).unwrap_or(name);
    // Bruker's extension is a letter that samples are called by too.
    let key = spaced(name.replace(".d.", ".").replace(".d ", " ").trim_end_matches(".d"));
    let mut words = &Vec::from_iter(key.split(' '))[..];
    while words.len() > 1 && is_in(BEFORE, words[0]) {
        words = &words[1..];
    }
    while words.len() > 1 && [AFTER, EXTENSIONS].iter().any(|list| is_in(list, words[words.len() - 1])) {
        words = &words[..words.len() - 1];
    }
    words.join(" ")
}
