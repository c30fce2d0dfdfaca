//! What is particular to each tool's files. Adding a format is adding a row.
//!
//! Columns are given as [patterns](super::pattern) over their names in lower case, with a space for any punctuation.

use super::spec::Measurements::{After, Long, Named, Rest};
use super::spec::{Level, Scale, Spec};

pub(super) const PLAIN: Spec = Spec {
    name: "table",
    signature: &[],
    measurements: Rest,
    annotations: "",
    labels: "",
    genes: "",
    flags: "",
    skipped_labels: &[],
    missing: &[],
    scale: Scale::Unknown,
};

const INTENSITIES: Spec = Spec { missing: &["0"], scale: Scale::Intensities, ..PLAIN };

// These are known by the shape of the file, and not by their columns.
pub(super) const R_TABLE: Spec = Spec { name: "R table", ..PLAIN };
pub(super) const GEO: Spec = Spec { name: "GEO series matrix", ..PLAIN };
pub(super) const GCT: Spec = Spec { name: "GCT file", ..PLAIN };
pub(super) const PCL: Spec = Spec { name: "PCL file", ..PLAIN };
pub(super) const PERSEUS: Spec = Spec {
    name: "Perseus matrix",
    labels: "protein ids|t protein ids",
    genes: "gene names|t gene names|genes|pg genes",
    ..PLAIN
};
pub(super) const MZTAB: Spec = Spec {
    name: "mzTab file",
    measurements: Named(
        "protein abundance assay #|peptide abundance assay #|smallmolecule abundance assay #|abundance assay #|\
         protein abundance study variable #|peptide abundance study variable #|\
         smallmolecule abundance study variable #|abundance study variable #|* abundance sub #",
    ),
    labels: "sml id|smf id|sequence+modifications+charge|sequence|accession|identifier",
    ..INTENSITIES
};
pub(super) const OLINK_WIDE: Spec = Spec {
    name: "Olink NPX table",
    skipped_labels: &[
        "LOD",
        "Max LOD",
        "Plate LOD",
        "LLOQ",
        "ULOQ",
        "Missing Data",
        "Normalization",
        "Assay warning",
        "Lowest quantifiable level",
        "Plate LQL",
    ],
    missing: &["No Data"],
    scale: Scale::Logged,
    ..PLAIN
};

pub(super) const ADAT: Spec =
    Spec { name: "SomaScan ADAT file", labels: "sample id", scale: Scale::Intensities, ..PLAIN };

const MAXQUANT_IDS: &str = "protein ids|majority protein ids|proteins|leading razor protein|leading proteins";
const MAXQUANT: Spec = Spec {
    name: "MaxQuant table",
    signature: &[
        MAXQUANT_IDS,
        "potential contaminant|only identified by site|reverse|peptide counts all|lfq intensity *|intensity *|ibaq *",
    ],
    measurements: Named("lfq intensity *|intensity *|ibaq *"),
    annotations: "ibaq peptides|intensity|ibaq",
    labels: "protein ids|majority protein ids|protein+amino acid+position|modified sequence|\
        sequence+modifications|sequence",
    genes: "gene names",
    flags: "reverse|decoy|potential contaminant|contaminant|only identified by site",
    skipped_labels: &["REV__", "CON__"],
    ..INTENSITIES
};
/// A channel without a plex after it is the sum over all plexes, unless there is only one.
const REPORTERS: &str = "reporter intensity corrected # *|reporter intensity corrected #|reporter intensity # *|\
    reporter intensity #|reporter intensity not corrected # *|reporter intensity not corrected #";

const DIA_NN: Spec = Spec {
    name: "DIA-NN matrix",
    annotations: "protein group|protein ids|protein names|genes|first protein description|n sequences|\
        n proteotypic sequences|proteotypic|stripped sequence|modified sequence|precursor charge|precursor id|\
        protein|gene names|residue|site|sequence",
    labels: "precursor id|protein group|protein+residue+site|genes",
    genes: "genes|gene names",
    ..INTENSITIES
};

const FRAGPIPE: Spec = Spec {
    name: "FragPipe table",
    annotations: "total intensity|unique intensity|razor intensity|* unique intensity|* total intensity|\
        * maxlfq unique intensity|* maxlfq total intensity|* total ion count",
    labels: "index|modified sequence+charge|modified sequence|peptide sequence|peptide|protein",
    genes: "gene|gene names",
    ..INTENSITIES
};

const SPECTRONAUT: Spec = Spec { name: "Spectronaut pivot report", genes: "pg genes", ..INTENSITIES };
const SPECTRONAUT_PROTEINS: &str = "pg proteingroups|pg proteinaccessions|pg uniprotids|pg proteinnames|pg genes";
const SPECTRONAUT_PRECURSORS: &str = "eg precursorid|eg modifiedsequence+fg charge|eg modifiedsequence";

const DISCOVERER: Spec = Spec {
    name: "Proteome Discoverer table",
    measurements: Named("abundance *|abundances normalized *|abundances scaled *|abundances grouped *|* area"),
    annotations: "abundance ratio *|abundances grouped cv *|abundances grouped count *|\
        abundances grouped standard error *",
    labels: "accession|annotated sequence+modifications|annotated sequence|sequence",
    genes: "gene symbol|gene",
    ..INTENSITIES
};

/// The formats that a header gives away. The first that fits is taken.
pub(super) static BY_HEADER: &[Spec] = &[
    Spec {
        name: "DIA-NN report",
        signature: &["precursor id|pg maxlfq|pg quantity", "run|file name", "protein group|precursor id"],
        measurements: Long {
            samples: "run|file name",
            further: "channel",
            levels: &[
                Level::given("protein group", "pg maxlfq|pg normalised|pg quantity"),
                Level::summarised("protein group", "precursor normalised|precursor quantity", "precursor id"),
                Level::given("precursor id", "precursor normalised|precursor quantity"),
                Level::given("genes", "genes maxlfq|genes normalised|genes quantity|genes maxlfq unique"),
            ],
        },
        flags: "decoy",
        ..DIA_NN
    },
    Spec {
        name: "Spectronaut report",
        signature: &["r filename|r label|r raw file name", "pg *|eg *|pep *|ptm *"],
        measurements: Long {
            samples: "r filename|r raw file name|r label",
            further: "",
            levels: &[
                Level::given(SPECTRONAUT_PROTEINS, "pg quantity|pg ms2quantity|pg ms1quantity|pg log2quantity"),
                Level::given("ptm collapsekey", "ptm quantity"),
                Level::summarised(
                    SPECTRONAUT_PROTEINS,
                    "eg totalquantity settings|fg quantity|fg ms2quantity|pep quantity|f normalizedpeakarea|f peakarea",
                    "eg precursorid|eg modifiedsequence|pep strippedsequence|fg charge|f frgion|f charge|f frglosstype",
                ),
                Level::given(SPECTRONAUT_PRECURSORS, "eg totalquantity settings|fg quantity|fg ms2quantity"),
                Level::given("pep groupingkey|pep strippedsequence", "pep quantity"),
            ],
        },
        flags: "eg isdecoy",
        ..SPECTRONAUT
    },
    Spec {
        name: "Olink NPX report",
        signature: &["olink id", "sample id"],
        measurements: Long {
            samples: "sample id",
            further: "plate id|well id|index",
            levels: &[Level::given("olink id", "npx|pc normalized npx|ext npx|quantified value")],
        },
        genes: "assay",
        skipped_labels: &[],
        ..OLINK_WIDE
    },
    Spec {
        name: "MSstats table",
        signature: &["bio replicate|group original|subject", "run|original run", "protein name|protein"],
        measurements: Long {
            samples: "original run|run",
            further: "channel|isotope label type|label",
            levels: &[
                Level::summarised(
                    "protein name|protein",
                    "intensity|abundance",
                    "peptide sequence|peptide modified sequence|precursor charge|charge|fragment ion|product charge|feature",
                ),
                Level::given("protein name|protein", "log intensities|abundance|intensity"),
            ],
        },
        ..INTENSITIES
    },
    Spec {
        name: "AlphaPept peptide report",
        signature: &["shortname", "sequence naked"],
        measurements: Long {
            samples: "shortname",
            further: "",
            levels: &[Level::summarised(
                "protein group|protein",
                "ms1 int sum apex dn|ms1 int sum apex|ms1 int sum|int sum",
                "sequence|charge",
            )],
        },
        flags: "decoy",
        ..INTENSITIES
    },
    Spec { signature: &["first protein description|n proteotypic sequences", "protein group|genes"], ..DIA_NN },
    Spec { signature: &["protein group", "protein ids|protein names"], ..DIA_NN },
    Spec { signature: &["residue", "site", "protein names", "gene names"], ..DIA_NN },
    Spec { signature: &[MAXQUANT_IDS, "reporter intensity *"], measurements: Named(REPORTERS), ..MAXQUANT },
    // SILAC: `Intensity L` is the sum over experiments, and `Intensity A` the sum over the labels of one.
    Spec {
        signature: &[MAXQUANT_IDS, "intensity l", "intensity h", "ratio h l|intensity l *"],
        measurements: Named(
            "lfq intensity l *,lfq intensity m *,lfq intensity h *|intensity l *,intensity m *,intensity h *|\
             intensity l,intensity m,intensity h",
        ),
        ..MAXQUANT
    },
    Spec {
        name: "MaxQuant evidence table",
        signature: &["raw file", "modified sequence", MAXQUANT_IDS],
        measurements: Long {
            samples: "experiment|raw file",
            further: "",
            levels: &[Level::summarised(
                "leading razor protein|leading proteins|proteins",
                "intensity",
                "modified sequence|charge",
            )],
        },
        ..MAXQUANT
    },
    MAXQUANT,
    Spec {
        signature: &[MAXQUANT_IDS, "ratio h l normalized *"],
        measurements: Named("ratio m l normalized *,ratio h l normalized *"),
        ..MAXQUANT
    },
    Spec { signature: &["lfq intensity *"], measurements: Named("lfq intensity *"), ..MAXQUANT },
    Spec { signature: &["reporter intensity *"], measurements: Named(REPORTERS), ..MAXQUANT },
    Spec {
        name: "TMT-Integrator report",
        signature: &["reference intensity", "index|number psm|max pep prob"],
        annotations: "reference intensity|refint *|refdint *|number psm|max pep prob|start|end|spectrum number",
        labels: "index",
        genes: "gene",
        scale: Scale::Logged,
        ..PLAIN
    },
    Spec {
        signature: &["protein id", "entry name|mapped proteins|protein description|best localization probability"],
        measurements: Named("* maxlfq intensity|* razor intensity|* intensity"),
        ..FRAGPIPE
    },
    // The channels of one TMT plex follow the last annotation.
    Spec {
        signature: &["protein id", "entry name", "indistinguishable proteins|mapped proteins"],
        measurements: After("quan usage|indistinguishable proteins|mapped proteins"),
        ..FRAGPIPE
    },
    Spec {
        signature: &["ptm collapsekey"],
        measurements: Named("* ptm quantity"),
        labels: "ptm collapsekey",
        ..SPECTRONAUT
    },
    Spec {
        signature: &["eg precursorid|eg modifiedsequence"],
        measurements: Named("* eg totalquantity settings|* eg targetquantity settings|* fg quantity|* pep quantity"),
        labels: SPECTRONAUT_PRECURSORS,
        ..SPECTRONAUT
    },
    Spec {
        signature: &["pep groupingkey|pep strippedsequence"],
        measurements: Named("* pep quantity|* pep ms2quantity|* pep ms1quantity|* eg totalquantity settings"),
        labels: "pep groupingkey|pep strippedsequence",
        ..SPECTRONAUT
    },
    Spec {
        signature: &[SPECTRONAUT_PROTEINS],
        measurements: Named(
            "* pg quantity|* pg ms2quantity|* pg ms1quantity|* pg log2quantity|* eg totalquantity settings|\
             * pep quantity|* pg ibaq",
        ),
        labels: SPECTRONAUT_PROTEINS,
        ..SPECTRONAUT
    },
    Spec {
        signature: &[
            "accession|master protein accessions|annotated sequence",
            "psms|x psms|number of psms|aas|calc pi|sum pep score|master|abundances *|abundance * sample",
        ],
        ..DISCOVERER
    },
    Spec {
        name: "Sage table",
        signature: &["spectral angle", "peptide", "proteins"],
        annotations: "spectral angle|q value|score|charge",
        labels: "peptide",
        ..INTENSITIES
    },
    Spec {
        name: "Sage table",
        signature: &["ion injection time", "scannr"],
        annotations: "ion injection time",
        labels: "filename+scannr|file+scannr|scannr",
        ..INTENSITIES
    },
    Spec {
        name: "AlphaPept table",
        signature: &["<unnamed>|unnamed 0", "* lfq"],
        measurements: Named("* lfq"),
        ..INTENSITIES
    },
    Spec {
        name: "FlashLFQ table",
        signature: &["protein groups|protein accession", "organism"],
        measurements: Named("intensity *"),
        labels: "sequence|protein groups|protein accession",
        genes: "gene name|gene names|gene",
        ..INTENSITIES
    },
    Spec {
        name: "MZmine table",
        signature: &["row m z|row id", "row retention time|row m z", "* peak area|* peak height"],
        measurements: Named("* peak area|* peak height"),
        labels: "row id|row m z+row retention time",
        ..INTENSITIES
    },
    Spec {
        name: "MZmine table",
        signature: &["mz", "datafile *"],
        measurements: Named("datafile * area|datafile * height"),
        labels: "id",
        ..INTENSITIES
    },
    Spec {
        name: "XCMS table",
        signature: &["mzmin", "rtmin", "npeaks"],
        annotations: "mz|mzmed|mzmin|mzmax|rt|rtmed|rtmin|rtmax|npeaks|fold|tstat|pvalue|qvalue|anova|\
            peakidx|ms level|isotopes|adduct|pcgroup|metlin",
        labels: "name|row names|feature id|<unnamed>|mzmed+rtmed|mz+rt",
        ..INTENSITIES
    },
    Spec {
        name: "MS-DIAL table",
        signature: &["alignment id", "average mz|quant mass"],
        measurements: After("ms ms spectrum|ei spectrum"),
        labels: "alignment id",
        ..INTENSITIES
    },
    Spec {
        name: "Compound Discoverer table",
        signature: &["rt min|rt in min", "calc mw|molecular weight"],
        measurements: Named("area *|norm area *"),
        annotations: "area max|area cv *|area sd *",
        ..INTENSITIES
    },
];

/// A long table of no particular tool. Its rows must also cross features with samples.
pub(super) static ANY_LONG: Spec = Spec {
    name: "long table",
    measurements: Long {
        samples: "sample|sample id|sample name|run|run id|raw file|raw name|file name|file|replicate name|replicate|\
            experiment|subject|subject id|patient|patient id|variable|name",
        further: "channel|replicate|rep|bio replicate|condition|group|time|timepoint|visit",
        levels: &[
            Level::summarised(
                "protein|protein id|protein name|protein group|protein accession|accession",
                LONG_VALUES,
                "peptide|peptide sequence|modified sequence|peptide modified sequence|full peptide name|precursor|precursor id|\
                 charge|precursor charge|fragment ion|product charge",
            ),
            Level::given(
                "feature|feature id|protein|protein id|protein name|protein group|pg name|accession|gene|gene id|\
                 gene name|peptide|metabolite|compound|molecule|lipid|analyte|assay|probe|probe id|marker|taxon|id|\
                 name|variable",
                LONG_VALUES,
            ),
        ],
    },
    flags: "decoy",
    ..PLAIN
};
const LONG_VALUES: &str = "value|intensity|abundance|quantity|pg intensity|expression|concentration|conc|area|\
    peak area|total area|normalized area|log2 intensity|log intensity|log2 abundance|lfq|amount|signal|count|counts|\
    tpm|npx|measurement";
