//! What is measured, against whom, and what it should reach.

/// The size of an input.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Size {
    Small,
    Large,
}

/// A simulated input.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Data {
    /// Users, items and ratings.
    Ratings([usize; 3]),
    /// The same, of which the ratings of 4 or 5 are kept as clicks.
    Clicks([usize; 3]),
    /// Rows, columns and the percentage missing.
    Matrix([usize; 3]),
    /// The same, with the columns in two groups.
    Study([usize; 3]),
    /// The same, of full rank with a slowly falling spectrum, and with a detection limit.
    Spectrum([usize; 3]),
}

impl Data {
    pub fn side(self) -> &'static str {
        match self {
            Self::Ratings(_) | Self::Clicks(_) => "ratings",
            Self::Matrix(_) | Self::Study(_) | Self::Spectrum(_) => "matrix",
        }
    }

    /// The job of `absentia-benches` that writes it.
    pub fn simulation(self) -> &'static str {
        match self {
            Self::Ratings(_) | Self::Matrix(_) => "simulate",
            Self::Clicks(_) => "simulate-clicks",
            Self::Study(_) => "simulate-study",
            Self::Spectrum(_) => "simulate-spectrum",
        }
    }

    pub fn shape(self) -> [usize; 3] {
        let (Self::Ratings(shape)
        | Self::Matrix(shape)
        | Self::Clicks(shape)
        | Self::Study(shape)
        | Self::Spectrum(shape)) = self;
        shape
    }
}

impl std::fmt::Display for Data {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            Self::Ratings([.., ratings]) => write!(f, "{}M ratings", ratings as f64 / 1e6),
            Self::Matrix([rows, columns, _]) => write!(f, "{rows} × {columns}"),
            Self::Clicks([users, items, _]) => write!(f, "clicks, {users} × {items}"),
            Self::Spectrum([rows, columns, _]) => write!(f, "{rows} × {columns} of full rank"),
            Self::Study([rows, columns, _]) => write!(f, "{rows} × {columns} in two groups"),
        }
    }
}

/// What in `benches/peers` times a peer.
#[derive(Clone, Copy)]
pub enum Program {
    /// This function of `peers.py`.
    Python(&'static str),
    Libmf,
    /// `limma.R`, which needs R with limma and statmod.
    Limma,
}

/// Another tool that does the same job.
#[derive(Clone, Copy)]
pub struct Peer {
    pub name: &'static str,
    pub program: Program,
    /// How many times faster the crate should be.
    pub target: f64,
}

/// How a job's time is taken.
#[derive(Clone, Copy, PartialEq)]
pub enum Timing {
    /// As it is.
    Whole,
    /// With the fewest iterations that reach the peer's error.
    ToPeerError,
    /// As the difference between a long run and a short one, per iteration.
    PerIteration,
}

/// One job.
#[derive(Clone, Copy)]
pub struct Row {
    pub name: &'static str,
    /// The small input and the large one.
    pub data: [Option<Data>; 2],
    /// The job of `absentia-benches`.
    pub job: &'static str,
    pub method: Option<&'static str>,
    /// More options, spelled as for the command.
    pub options: &'static [&'static str],
    pub timing: Timing,
    pub peer: Option<Peer>,
}

const LOGS: [Option<Data>; 2] =
    [Some(Data::Ratings([15_400, 1000, 300_000])), Some(Data::Ratings([50_000, 10_000, 4_500_000]))];
const TABLES: [Option<Data>; 2] = [Some(Data::Matrix([1000, 50, 10])), Some(Data::Matrix([20_000, 50, 10]))];
const CLICKS: [Option<Data>; 2] =
    [Some(Data::Clicks([15_400, 1000, 600_000])), Some(Data::Clicks([50_000, 10_000, 4_500_000]))];
const WIDE_SPECTRA: [Option<Data>; 2] = [Some(Data::Spectrum([1000, 200, 20])), Some(Data::Spectrum([5000, 400, 20]))];
const STUDIES: [Option<Data>; 2] = [Some(Data::Study([5000, 20, 20])), Some(Data::Study([20_000, 100, 20]))];

impl Row {
    const fn new(name: &'static str, data: [Option<Data>; 2], job: &'static str) -> Self {
        Self { name, data, job, method: None, options: &[], timing: Timing::Whole, peer: None }
    }

    const fn with(self, method: &'static str, options: &'static [&'static str]) -> Self {
        Self { method: Some(method), options, ..self }
    }

    const fn against(self, name: &'static str, function: &'static str, target: f64) -> Self {
        Self { peer: Some(Peer { name, program: Program::Python(function), target }), ..self }
    }

    /// Whether the job is a fit, which should gain from a second thread.
    pub fn is_fit(&self) -> bool {
        matches!(self.job, "fit" | "impute" | "clicks")
    }

    /// Whether the Python package has the job.
    pub fn is_in_python(&self) -> bool {
        self.name != "inspect-matrix"
    }

    /// The job that writes what this one starts from: a saved model, or the data in another form.
    pub fn preparation(&self) -> Option<&'static str> {
        match self.job {
            "predict" | "recommend" | "serve" | "similar" | "averages" => Some("save"),
            "read-parquet" | "read-long" | "score" => Some("export"),
            _ => None,
        }
    }
}

const LIBMF: Peer = Peer { name: "LIBMF", program: Program::Libmf, target: 2.0 };
const LIMMA: Peer = Peer { name: "limma", program: Program::Limma, target: 2.0 };

pub const ROWS: &[Row] = &[
    Row::new("read", LOGS, "read").against("Polars, pandas, SciPy", "polars", 1.5),
    Row::new("read-parquet", LOGS, "read-parquet").against("Polars, pandas, SciPy", "polars_parquet", 2.0),
    Row::new("read-long", TABLES, "read-long").against("Polars", "polars_pivot", 2.0),
    Row::new("fit-default", LOGS, "fit").against("Surprise SVD", "surprise_svd", 2.0),
    Row {
        timing: Timing::ToPeerError,
        peer: Some(LIBMF),
        ..Row::new("fit-mf", LOGS, "fit").with("mf", &["--rank", "20"])
    },
    Row::new("fit-mf-converged", LOGS, "fit").with("mf", &[]),
    Row::new("fit-knn", LOGS, "fit").with("item-knn", &[]).against("LensKit", "lenskit_knn", 3.0),
    Row::new("fit-logit-vd", LOGS, "fit").with("logit-vd", &[]),
    Row {
        timing: Timing::PerIteration,
        ..Row::new("em-iteration", LOGS, "fit").with("cpt-v", &["--classes", "20", "--restarts", "1"]).against(
            "SciPy sparse EM",
            "scipy_em",
            3.0,
        )
    },
    Row::new("predict-default", LOGS, "predict").with("exposure", &[]),
    Row::new("predict-knn", LOGS, "predict").with("item-knn", &[]).against("Cornac", "cornac_knn", 30.0),
    Row::new("top10-default", LOGS, "recommend").with("exposure", &[]).against("implicit", "implicit_top", 2.0),
    Row::new("top10-mf", LOGS, "recommend").with("mf", &["--rank", "20"]).against("implicit", "implicit_top", 4.0),
    Row::new("serve-one-user", LOGS, "serve").with("exposure", &[]),
    Row::new("clicks-als", CLICKS, "clicks").against("implicit", "implicit_clicks", 2.0),
    Row::new("clicks-ease", CLICKS, "clicks").against("EASE on NumPy", "ease", 2.0),
    Row::new("similar-items", LOGS, "similar").with("exposure", &[]).against("implicit", "implicit_similar", 2.0),
    Row::new("averages", LOGS, "averages").with("exposure", &[]),
    Row::new("score", LOGS, "score"),
    Row::new("inspect-ratings", LOGS, "inspect"),
    Row::new("evaluate-ratings", [LOGS[0], None], "evaluate"),
    Row::new("impute-default", TABLES, "impute").against("IterativeImputer", "iterative_imputer", 2.0),
    Row::new("impute-spectrum", [Some(Data::Spectrum([1000, 100, 20])), None], "impute").against(
        "IterativeImputer",
        "iterative_imputer",
        2.0,
    ),
    Row::new("impute-wide", WIDE_SPECTRA, "impute").against("KNNImputer", "knn_imputer", 2.0),
    Row::new("impute-2fa", TABLES, "impute").with("2fa", &["--rank", "3"]).against("SciPy 2FA", "scipy_2fa", 4.0),
    Row { peer: Some(LIMMA), ..Row::new("test-groups", STUDIES, "test") },
    Row::new("inspect-matrix", TABLES, "inspect"),
    Row::new("evaluate-matrix", [TABLES[0], None], "evaluate"),
];
