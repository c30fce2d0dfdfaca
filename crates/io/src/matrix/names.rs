//! What the name of a column or a row says about it.

use std::collections::HashSet;
use std::sync::LazyLock;

use crate::text::{is_total, name_key};

type Words = LazyLock<HashSet<&'static str>>;

/// Names of a column of labels.
static LABELS: Words = Words::new(|| {
    let words = "id ids idref uid yorf orf name names rowname rownames row index unnamed0 key label gene genes \
        symbol genesymbol genename feature features probe probeset protein proteins accession peptide metabolite \
        compound variable sample samples samplename subject patient user users username customer person respondent \
        clone imageclone entrez entrezgene spot";
    words.split(' ').collect()
});

/// Words of which the names of annotations are made, as in `Mol. weight [kDa]`.
static ANNOTATIONS: Words = Words::new(|| {
    let words = "accession adj adjusted age all annotation aas average avg batch calc category charge chr \
        chrom chromosome class clone cluster code comment comments condition confidence content count counts \
        coverage cv da date description dose effective end entrez exp fc fdr fold change gc gene genes gorder group \
        gweight id ids in index injection kda label len length location log log2 log10 logfc m mass mean median min \
        missing mol molecular mw mz n name names no note notes nr num number of order p padj pep peps peptide peptides \
        percent pi plate pos position probability probe protein proteins psm psms pval pvalue q qval qvalue rank \
        razor replicate retention row rt run score sd sequence sequences sex site size spectra spectral start \
        stdev stop strand sum symbol taxid time title total transcript type unique value weight well width z";
    words.split(' ').collect()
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
    let key = name_key(name);
    LABELS.contains(key.as_str())
        || key.strip_suffix("id").is_some_and(|stem| LABELS.contains(stem))
        || words(name).last().is_some_and(|word| word == "id" || word == "ids")
}

/// Whether a column of this name describes the rows instead of measuring them.
///
/// A name that ends in a number is not one, so that samples may be called `RT_1` or `Pep2`.
pub(super) fn is_annotation_name(name: &str) -> bool {
    if is_numbered(name) {
        return false;
    }
    let (key, words) = (name_key(name), words(name));
    let known = ANNOTATIONS.contains(key.as_str()) || words.iter().all(|word| ANNOTATIONS.contains(word.as_str()));
    let is_count = name.starts_with("# ") || words.iter().any(|word| word == "peptides" || word == "psms");
    (key.len() > 1 && known) || is_count || is_total(name.as_bytes())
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
pub(super) fn stem(name: &str) -> String {
    name_key(name).replace(|letter: char| letter.is_ascii_digit(), "")
}
