//! Keeping ratings from the first stage, for the second to learn from.

use super::clock::Clock;
use absentia_numeric::random::uniform_at;
use absentia_ratings::Ratings;

/// A user has one rating in this many held out, and a small log has up to this many folds.
pub(super) const PARTS: usize = 5;
/// Over all folds, a user has a part held out for every so many ratings of the log, within these bounds.
const RATINGS_PER_USER: f64 = 100.0;
const USERS: (f64, f64) = (3000.0, 5500.0);
/// For each of them, this many examples come from users who are held out whole, as newcomers.
const NEWCOMERS: f64 = 0.5;
/// The share of a log with times that is the future of each fold.
const FUTURE: f32 = 0.05;

/// What a rating is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Train,
    HeldOut,
    Future,
    /// It is later than the future.
    Unused,
}

/// One way of dividing a log.
pub(super) struct Fold<'a> {
    pub log: &'a Ratings,
    clock: Option<Clock>,
    number: usize,
    folds: usize,
    pub seed: u64,
}

impl<'a> Fold<'a> {
    pub fn new(log: &'a Ratings, number: usize, folds: usize, seed: u64) -> Self {
        // Not the seed itself, which a caller may well have used to split off a test set.
        Self { log, clock: Clock::of(log), number, folds, seed: (!seed).rotate_left(17) }
    }

    /// Whether a user is among `count` of them, who are drawn afresh for each `purpose`.
    fn draws(&self, user: u32, count: f64, purpose: u64) -> bool {
        uniform_at(self.seed ^ purpose, user.into()) * (self.log.users().len() as f64) < count
    }

    /// How many users have a part held out in this fold, if the log has that many.
    fn sample(&self) -> f64 {
        (self.log.len() as f64 / RATINGS_PER_USER).clamp(USERS.0, USERS.1) / self.folds as f64
    }

    /// Each gives two examples, or more where there are few users to spare.
    fn newcomers(&self) -> f64 {
        (NEWCOMERS * self.sample() / 2.0).min(self.log.users().len() as f64 / 10.0)
    }

    pub fn is_newcomer(&self, user: u32) -> bool {
        self.draws(user, self.newcomers(), 8 + self.number as u64)
    }

    pub fn is_sampled(&self, user: u32) -> bool {
        self.draws(user, self.sample(), 16 + self.number as u64)
    }

    /// The role of each of a user's ratings.
    pub fn roles(&self, user: u32) -> impl Iterator<Item = Role> {
        let (newcomer, sampled) = (self.is_newcomer(user), self.is_sampled(user));
        self.log.by_user().span(user as usize).map(move |at| {
            let age = self.clock.as_ref().zip(self.log.times()).map(|(clock, times)| clock.age(times[at]));
            match age.map(|age| (age / FUTURE) as usize) {
                Some(period) if period < self.number => Role::Unused,
                Some(period) if period == self.number => Role::Future,
                _ if newcomer => Role::HeldOut,
                _ if sampled && (uniform_at(self.seed, at as u64) * PARTS as f64) as usize == self.number => {
                    Role::HeldOut
                }
                _ => Role::Train,
            }
        })
    }

    /// What the first stage may see.
    pub fn train(&self) -> Ratings {
        let roles: Vec<Role> = (0..self.log.users().len() as u32).flat_map(|user| self.roles(user)).collect();
        self.log.filter(|at, _| roles[at] == Role::Train)
    }

    /// How many examples each newcomer gives.
    pub fn repeats(&self) -> usize {
        (NEWCOMERS * self.sample() / self.newcomers()).round() as usize
    }

    /// Whether each user's future is learned from.
    pub fn returning(&self) -> Vec<bool> {
        let users = self.log.users().len() as u32;
        let in_future = |user: u32| self.clock.is_some() && self.roles(user).any(|role| role == Role::Future);
        let mut returning: Vec<bool> = (0..users).map(in_future).collect();
        let drawn =
            self.sample() * f64::from(users) / returning.iter().filter(|&&returns| returns).count().max(1) as f64;
        returning.iter_mut().zip(0..).for_each(|(returns, user)| *returns &= self.draws(user, drawn, 1));
        returning
    }
}
