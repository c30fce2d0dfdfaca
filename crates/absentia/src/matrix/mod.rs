//! Jobs on dense tables of measurements: fit, apply, inspect and compare.

mod apply;
mod evaluate;
mod gaps;
mod inspect;
mod matching;
mod method;
mod model;
mod quality;
mod report;
mod simulate;

pub use absentia_bayes::{Detection, Missing};
pub use absentia_eval::simulate::{MatrixSimulation, SimulatedMatrix};
pub use absentia_matrix::{Design, Factor, Imputer, LogMode, Matrix, Noise, Role, Scale, Transform};
pub use apply::{Application, ApplyOptions};
pub use evaluate::{EvaluateOptions, Evaluation, Mask, Scores, evaluate};
pub use gaps::{Band, GapPattern};
pub use inspect::{Inspection, Stray, inspect};
pub use method::{FitOptions, Method};
pub use model::Model;
pub use quality::{Quality, Verdict};
pub use simulate::write_simulation;
