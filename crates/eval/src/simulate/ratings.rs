//! People who choose what they rate.

use super::{normal, require};
use crate::Error;
use absentia_numeric::random::{Rng, rng, uniform_at};
use absentia_numeric::{parallel::map_blocks, special::logit, stats::quantile};
use absentia_ratings::{Ids, Ratings, RatingsBuilder, Sparse};
use rand::RngExt;
use rand_distr::{Poisson, weighted::WeightedAliasIndex};

const STARS: usize = 5;
/// Standard deviations of the parts of an opinion: the user's generosity, the item's quality, their
/// match in taste, and noise.
const SPREADS: [f64; 4] = [0.5, 0.45, 0.6, 0.45];
/// The number of ratings is calibrated on about this many users.
const PILOT_USERS: usize = 2000;

/// What makes a person rate an item, besides their activity and its popularity.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Choice {
    /// Nothing: ratings are missing at random.
    Random,
    /// The higher the rating, the likelier, as was published for Yahoo! Music.
    Rising,
    /// Love and hate are rated more than indifference.
    UShaped,
    /// A match in taste, whatever the rating turns out to be.
    Taste,
    /// These relative chances, for one to five stars.
    ByValue([f64; STARS]),
}

/// Five-star ratings from a latent-factor model, which is not a mixture. The defaults have the size
/// and the shares of the study of Marlin et al. The cost follows the ratings, not users × items.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct RatingsSimulation {
    /// The number of users. Those who end up rating nothing are not in the log.
    pub users: usize,
    /// The number of items.
    pub items: usize,
    /// The number of ratings in the log.
    pub ratings: usize,
    /// How people choose.
    pub choice: Choice,
    /// The share of each rating over all cells.
    pub shares: [f64; STARS],
    /// The number of dimensions of taste.
    pub rank: usize,
    /// The standard deviation of the users' log activity.
    pub activity_spread: f64,
    /// An item's popularity falls as its rank to this power.
    pub popularity_power: f64,
    /// How many users are each asked about ten random unrated items.
    pub asked_users: usize,
    /// The share of those answers that forms the survey; the rest is the test set.
    pub survey_share: f64,
    /// The seed.
    pub seed: u64,
}

absentia_numeric::setters!(RatingsSimulation {
    users: usize,
    items: usize,
    ratings: usize,
    choice: Choice,
    shares: [f64; STARS],
    rank: usize,
    activity_spread: f64,
    popularity_power: f64,
    asked_users: usize,
    survey_share: f64,
    seed: u64,
});

impl Default for RatingsSimulation {
    fn default() -> Self {
        Self {
            users: 15_400,
            items: 1000,
            ratings: 311_000,
            choice: Choice::Rising,
            shares: [0.53, 0.24, 0.14, 0.06, 0.03],
            rank: 10,
            activity_spread: 0.7,
            popularity_power: 0.8,
            asked_users: 5400,
            survey_share: 0.05,
            seed: 0,
        }
    }
}

/// A log, and ratings of random unrated items. Ids are numbers from 1.
#[derive(Debug, Clone)]
pub struct SimulatedRatings {
    /// What people chose to rate.
    pub log: Ratings,
    /// Random ratings that may be trained on: at least one.
    pub survey: Ratings,
    /// Random ratings for scoring: at least one.
    pub test: Ratings,
}

impl RatingsSimulation {
    /// Draws the data.
    pub fn run(&self) -> Result<SimulatedRatings, Error> {
        self.check()?;
        let world = World::new(self)?;
        let by_user = world.log()?;
        let (mut survey, mut test) = (RatingsBuilder::default(), RatingsBuilder::default());
        let (mut rng, mut answered) = (rng(self.seed, 1), 0.0);
        let raters = by_user.iter().enumerate().filter(|(_, row)| !row.is_empty());
        for (user, row) in raters.take(self.asked_users.max(2)) {
            let drawn = rand::seq::index::sample(&mut rng, self.items, self.items.min(row.len() + 10));
            for item in drawn.into_iter().filter(|&item| row.get(item as u32).is_none()).take(10) {
                let surveyed = answered == 0.0 || (answered > 1.0 && rng.random::<f64>() < self.survey_share);
                let (user_id, item_id) = ((user + 1).to_string(), (item + 1).to_string());
                let stars = world.cell(user, item).0 as f64 + 1.0;
                if surveyed { &mut survey } else { &mut test }.push(&user_id, &item_id, stars, None)?;
                answered += 1.0;
            }
        }
        let log = Ratings::from_sparse(numbered(self.users)?, numbered(self.items)?, by_user)?.standalone()?;
        Ok(SimulatedRatings { log, survey: survey.build()?, test: test.build()? })
    }

    fn check(&self) -> Result<(), Error> {
        let sound =
            |weights: &[f64; STARS]| weights.iter().all(|w| (0.0..1e9).contains(w)) && weights.iter().any(|&w| w > 0.0);
        require(
            [self.users, self.items].iter().all(|count| (2..=50_000_000).contains(count)),
            "a simulation has 2 to 50 million users, and as many items",
        )?;
        require((2..=1_000_000_000).contains(&self.ratings), "a simulation has 2 to a billion ratings")?;
        require(self.ratings <= self.users * self.items / 2, "at most half of users × items can be rated")?;
        require((1..=100).contains(&self.rank), "the rank of taste must be 1 to 100")?;
        require(sound(&self.shares) && sound(&self.weights()), "shares and chances must not be negative or all zero")?;
        require(
            (0.0..=3.0).contains(&self.activity_spread) && (0.0..=3.0).contains(&self.popularity_power),
            "the activity spread and the popularity power must be 0 to 3",
        )?;
        require((0.0..1.0).contains(&self.survey_share), "the survey's share must be at least 0 and below 1")
    }

    fn weights(&self) -> [f64; STARS] {
        match self.choice {
            Choice::Random | Choice::Taste => [1.0; STARS],
            Choice::Rising => [0.014, 0.011, 0.027, 0.063, 0.225],
            Choice::UShaped => [0.5, 0.2, 0.15, 0.35, 1.0],
            Choice::ByValue(weights) => weights,
        }
    }
}

fn numbered(count: usize) -> Result<Ids, Error> {
    let mut ids = Ids::default();
    (1..=count).try_for_each(|number| ids.intern(&number.to_string()).map(drop))?;
    Ok(ids)
}

/// Every opinion that anyone holds, computed on demand.
struct World<'a> {
    settings: &'a RatingsSimulation,
    /// A bias and then the taste factors, for each user and for each item.
    users: Vec<f32>,
    items: Vec<f32>,
    activity: Vec<f64>,
    popularity: Vec<f64>,
    encounter: WeightedAliasIndex<f64>,
    thresholds: [f64; STARS - 1],
    weights: [f64; STARS],
}

impl<'a> World<'a> {
    fn new(settings: &'a RatingsSimulation) -> Result<Self, Error> {
        let (mut rng, rank) = (rng(settings.seed, 0), settings.rank);
        // The first dimensions of taste matter most.
        let harmonic: f64 = (1..=rank).map(|k| 1.0 / k as f64).sum();
        let taste = |k: usize| (k as f64 * harmonic).powf(-0.25);
        let mut draw = |count: usize, bias: f64| -> Vec<f32> {
            let spread = |k| if k == 0 { bias } else { taste(k) };
            (0..count * (rank + 1)).map(|at| (spread(at % (rank + 1)) * normal(&mut rng)) as f32).collect()
        };
        let (users, items) = (draw(settings.users, SPREADS[0]), draw(settings.items, SPREADS[1]));
        let activity = (0..settings.users).map(|_| (settings.activity_spread * normal(&mut rng)).exp()).collect();
        let mut popularity: Vec<f64> =
            (0..settings.items).map(|rank| (rank as f64 + 10.0).powf(-settings.popularity_power)).collect();
        absentia_numeric::special::normalise(&mut popularity);
        let encounter =
            WeightedAliasIndex::new(popularity.clone()).map_err(|_| Error::Setting("popularity is degenerate"))?;
        let top = settings.weights().into_iter().fold(0.0, f64::max);
        let weights = settings.weights().map(|weight| weight / top);
        let mut world =
            Self { settings, users, items, activity, popularity, encounter, thresholds: [0.0; STARS - 1], weights };
        let mut any = |count| rng.random_range(0..count as u32) as usize;
        let opinions: Vec<f64> =
            (0..50_000).map(|_| world.opinion(any(settings.users), any(settings.items)).0).collect();
        let below = |level: usize| settings.shares[..=level].iter().sum::<f64>() / settings.shares.iter().sum::<f64>();
        world.thresholds = std::array::from_fn(|level| quantile(opinions.iter().copied(), below(level)).unwrap_or(0.0));
        Ok(world)
    }

    /// The latent opinion, and the standardised match in taste that is part of it.
    fn opinion(&self, user: usize, item: usize) -> (f64, f64) {
        let width = self.settings.rank + 1;
        let (u, v) = (&self.users[user * width..][..width], &self.items[item * width..][..width]);
        let taste = f64::from(u[1..].iter().zip(&v[1..]).map(|(a, b)| a * b).sum::<f32>());
        let cell = (user * self.settings.items + item) as u64;
        let noise = logit(uniform_at(!self.settings.seed, cell).max(1e-12)) * 3f64.sqrt() / std::f64::consts::PI;
        (f64::from(u[0] + v[0]) + SPREADS[2] * taste + SPREADS[3] * noise, taste)
    }

    /// The rating's level, and the chance that meeting the item leads to rating it.
    fn cell(&self, user: usize, item: usize) -> (usize, f64) {
        let (opinion, taste) = self.opinion(user, item);
        let level = self.thresholds.iter().filter(|&&threshold| opinion > threshold).count();
        let by_taste = self.settings.choice == Choice::Taste;
        (level, if by_taste { (taste - 2.0).exp().min(1.0) } else { self.weights[level] })
    }

    /// The items that a user rates, who meets items as a Poisson process of this intensity.
    fn choices(&self, user: usize, intensity: f64, rng: &mut Rng) -> Vec<u32> {
        let (meetings, items) = (intensity * self.activity[user], self.settings.items);
        if meetings > items as f64 {
            let chance = |item: usize| -(-meetings * self.popularity[item] * self.cell(user, item).1).exp_m1();
            return (0..items).filter(|&item| rng.random::<f64>() < chance(item)).map(|item| item as u32).collect();
        }
        let count = Poisson::new(meetings).map_or(0.0, |poisson| rng.sample(poisson)) as usize;
        let meet = |_| {
            let item = rng.sample(&self.encounter);
            (rng.random::<f64>() < self.cell(user, item).1).then_some(item as u32)
        };
        let mut chosen: Vec<u32> = (0..count).filter_map(meet).collect();
        chosen.sort_unstable();
        chosen.dedup();
        chosen
    }

    fn everyone(&self, stride: usize, intensity: f64) -> Vec<Vec<u32>> {
        let block = |block: std::ops::Range<usize>| {
            let mut rng = rng(self.settings.seed, 2 + block.start as u64);
            block.map(|at| self.choices(at * stride, intensity, &mut rng)).collect::<Vec<_>>()
        };
        map_blocks(self.settings.users.div_ceil(stride), 128, block).into_iter().flatten().collect()
    }

    /// Raises the intensity until there are enough ratings, then drops the surplus at random.
    fn log(&self) -> Result<Sparse, Error> {
        let RatingsSimulation { users, items, ratings, seed, .. } = *self.settings;
        let total = |rows: &[Vec<u32>]| rows.iter().map(Vec::len).sum::<usize>();
        let (mut intensity, stride) = (ratings as f64 / users as f64, users.div_ceil(PILOT_USERS));
        let pilot_share = self.activity.iter().step_by(stride).sum::<f64>() / self.activity.iter().sum::<f64>();
        let mut aim = |found: f64| {
            intensity *= (1.03 * ratings as f64 / found).clamp(0.1, 10.0);
            intensity
        };
        let mut next = aim(1.03 * ratings as f64);
        for _ in 0..6 {
            next = aim(total(&self.everyone(stride, next)) as f64 / pilot_share);
        }
        let mut attempt = |_| {
            let rows = self.everyone(1, next);
            next = aim(total(&rows) as f64);
            (total(&rows) >= ratings).then_some(rows)
        };
        let rows = (0..40)
            .find_map(&mut attempt)
            .ok_or(Error::Setting("people who choose so cannot give that many ratings"))?;
        let (mut rng, mut left) = (rng(seed, u64::MAX), total(&rows));
        let (mut offsets, mut indices, mut values) =
            (vec![0], Vec::with_capacity(ratings), Vec::with_capacity(ratings));
        for (user, row) in rows.into_iter().enumerate() {
            for item in row {
                if rng.random::<f64>() * (left as f64) < (ratings - indices.len()) as f64 {
                    indices.push(item);
                    values.push(self.cell(user, item as usize).0 as f32 + 1.0);
                }
                left -= 1;
            }
            offsets.push(indices.len() as u32);
        }
        Ok(Sparse::new(items, offsets, indices, values)?)
    }
}
