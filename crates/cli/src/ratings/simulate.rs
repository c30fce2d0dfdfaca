//! `absentia ratings simulate`.

use crate::Console;
use crate::files::Folder;
use crate::options::one_of;
use absentia::Error;
use absentia::ratings::{Choice, RatingsSimulation, write_simulation};

const CHOICES: [(&str, Choice); 4] =
    [("random", Choice::Random), ("rising", Choice::Rising), ("u-shaped", Choice::UShaped), ("taste", Choice::Taste)];

#[derive(clap::Args)]
pub struct Simulate {
    #[command(flatten)]
    folder: Folder,
    /// The number of users; any who rate nothing are not in the log
    #[arg(long, value_name = "N", default_value_t = RatingsSimulation::default().users)]
    users: usize,
    /// The number of items
    #[arg(long, value_name = "N", default_value_t = RatingsSimulation::default().items)]
    items: usize,
    /// The number of ratings in the log [default: 20 a user, and at most a quarter of all pairs]
    #[arg(long, value_name = "N")]
    ratings: Option<usize>,
    /// What makes people rate an item
    #[arg(long, default_value = "rising", value_parser = one_of(CHOICES))]
    selection: Choice,
    /// The standard deviation of the users' log activity
    #[arg(long, value_name = "X", default_value_t = RatingsSimulation::default().activity_spread)]
    activity_spread: f64,
}

impl Simulate {
    pub fn run(self, seed: u64, console: &Console) -> Result<(), Error> {
        let Self { folder, users, items, ratings, selection: choice, activity_spread } = self;
        let output = folder.free_of(&["log.tsv", "survey.tsv", "test.tsv"])?;
        let ratings = ratings.unwrap_or(users.saturating_mul(items.min(80)) / 4);
        let data = RatingsSimulation::default()
            .with_users(users)
            .with_items(items)
            .with_ratings(ratings)
            .with_choice(choice)
            .with_activity_spread(activity_spread)
            .with_seed(seed)
            .run()?;
        write_simulation(&data, output)?;
        let (log, survey, test) = (data.log.len(), data.survey.len(), data.test.len());
        console.say([format!(
            "Wrote log.tsv ({log} ratings), survey.tsv ({survey}) and test.tsv ({test}) in {}.",
            output.display()
        )]);
        Ok(())
    }
}
