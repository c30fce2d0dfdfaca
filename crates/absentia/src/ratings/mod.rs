//! Jobs on ratings: fit, predict, recommend, survey, inspect and compare.

mod checks;
mod evaluate;
mod inspect;
mod method;
mod model;
mod predict;
mod recommend;
mod report;
mod scores;
mod similar;
mod simulate;
mod survey;

pub use absentia_eval::simulate::{Choice, RatingsSimulation, SimulatedRatings};
pub use absentia_ratings::{
    Columns, Estimate, Id, Ids, ItemSet, Known, List, Output, Prediction, Ranked, RatingModel, Ratings, RatingsBuilder,
    Recommender, Scale, Setting, Shortlist, User,
};
pub(crate) use checks::{checked, doubtful_value};
pub use evaluate::{EvaluateOptions, evaluate};
pub use inspect::{Bias, Inspection, Level, inspect};
pub use method::{FitOptions, Method};
pub use model::Model;
pub use predict::{Pairs, Predictions, estimate, predict};
pub use recommend::{Candidates, RecommendOptions, Recommendations};
pub use scores::{Evaluation, Figures, Group, ListFigures, Scores, SplitKind};
pub use similar::SimilarItems;
pub use simulate::write_simulation;
pub use survey::SurveyPlan;
