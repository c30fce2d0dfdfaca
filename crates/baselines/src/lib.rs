//! The usual rating predictors, which take the ratings to be missing at random.
//!
//! [`Mf`] is matrix factorisation, [`LogisticMf`] its form in Salakhutdinov and Mnih, and [`ItemKnn`]
//! predicts from similar items. [`Biases`], [`Constant`] and [`Popularity`] are the yardsticks
//! below it. Settings that are left out are learned from the log. The solver under `Mf` is in [`als`].
//!
//! ```
//! use absentia_baselines::{Control, Mf, MfSettings, Ratings, Recommender};
//!
//! let log = Ratings::from_triples([
//!     ("ann", "tea", 5.0), ("ann", "gin", 1.0), ("ann", "rum", 2.0),
//!     ("bob", "tea", 4.0), ("bob", "gin", 1.0), ("cy", "rum", 3.0),
//! ])?;
//! let model = Mf::fit(&log, &MfSettings::default(), &Control::default())?;
//! assert_eq!(Recommender::new(&model).user("cy").recommend(1)[0].item, "tea");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod biases;
mod constant;
mod knn;
mod logistic_mf;
mod mf;
mod popularity;

pub use absentia_als::{self as als, Error, Standard, Unrated};
#[doc(no_inline)]
pub use absentia_ratings::{Error as RatingsError, *};
pub use biases::{Biases, BiasesSettings};
pub use constant::Constant;
pub use knn::{ItemKnn, ItemKnnSettings, KnnRule};
pub use logistic_mf::{LogisticMf, LogisticMfSettings};
pub use mf::{Mf, MfSettings};
pub use popularity::Popularity;
