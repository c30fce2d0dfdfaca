//! The design of a study: which group, batch and covariates each sample has.

use crate::Error;
use crate::matrix::expect_count;

/// A categorical property of the samples, such as their group.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Factor {
    name: String,
    levels: Vec<String>,
    codes: Vec<usize>,
}

impl Factor {
    /// The factor called `name`, from each sample's level. Levels are numbered in order of first appearance.
    pub fn new(name: impl Into<String>, of_samples: impl IntoIterator<Item = impl ToString>) -> Self {
        let (mut levels, mut numbers) = (Vec::new(), std::collections::HashMap::new());
        let code = |level: String| {
            *numbers.entry(level).or_insert_with_key(|level| {
                levels.push(level.clone());
                levels.len() - 1
            })
        };
        let codes = of_samples.into_iter().map(|level| level.to_string()).map(code).collect();
        Self { name: name.into(), levels, codes }
    }

    /// What the factor is called.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The distinct levels.
    pub fn levels(&self) -> &[String] {
        &self.levels
    }

    /// Each sample's position in [`levels`](Self::levels).
    pub fn codes(&self) -> &[usize] {
        &self.codes
    }

    /// The samples of each level.
    pub fn members(&self) -> Vec<Vec<usize>> {
        let mut members = vec![Vec::new(); self.levels.len()];
        self.codes.iter().enumerate().for_each(|(sample, &code)| members[code].push(sample));
        members
    }
}

/// A numeric property of the samples, such as age.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Covariate {
    /// What it is called.
    pub name: String,
    /// Its finite value in each sample.
    pub values: Vec<f64>,
}

/// What is known of each sample, in the order of a table's columns.
#[derive(Debug, Clone, PartialEq)]
pub struct Design {
    samples: usize,
    group: Option<Factor>,
    batch: Option<Factor>,
    covariates: Vec<Covariate>,
}

impl Design {
    /// A design that says nothing yet about this many samples.
    pub fn new(samples: usize) -> Self {
        Self { samples, group: None, batch: None, covariates: Vec::new() }
    }

    /// The same design with the groups that the study compares.
    pub fn with_group(self, group: Factor) -> Result<Self, Error> {
        expect_count("samples with a group", self.samples, group.codes.len())?;
        Ok(Self { group: Some(group), ..self })
    }

    /// The same design with the batches in which the samples were measured. A pair is a batch of two.
    pub fn with_batch(self, batch: Factor) -> Result<Self, Error> {
        expect_count("samples with a batch", self.samples, batch.codes.len())?;
        Ok(Self { batch: Some(batch), ..self })
    }

    /// The same design with one more numeric covariate.
    pub fn with_covariate(mut self, name: impl Into<String>, values: Vec<f64>) -> Result<Self, Error> {
        expect_count("samples with a covariate", self.samples, values.len())?;
        let name = name.into();
        if let Some(at) = values.iter().position(|value| !value.is_finite()) {
            let problem = "is not a usable covariate";
            return Err(Error::Cell { row: (at + 1).to_string(), column: name, value: values[at], problem });
        }
        self.covariates.push(Covariate { name, values });
        Ok(self)
    }

    /// The number of samples.
    pub fn samples(&self) -> usize {
        self.samples
    }

    /// The groups, if they are known.
    pub fn group(&self) -> Option<&Factor> {
        self.group.as_ref()
    }

    /// The batches, if they are known.
    pub fn batch(&self) -> Option<&Factor> {
        self.batch.as_ref()
    }

    /// The numeric covariates.
    pub fn covariates(&self) -> &[Covariate] {
        &self.covariates
    }

    /// The design of the samples at these positions, in that order. The levels that they have keep their order.
    ///
    /// # Panics
    /// If a position is not below [`samples`](Self::samples).
    #[must_use]
    pub fn select(&self, samples: &[usize]) -> Self {
        let factor = |all: &Factor| {
            let kept = Vec::from_iter(std::collections::BTreeSet::from_iter(samples.iter().map(|&at| all.codes[at])));
            Factor {
                name: all.name.clone(),
                levels: kept.iter().map(|&code| all.levels[code].clone()).collect(),
                codes: samples.iter().map(|&at| kept.partition_point(|&code| code < all.codes[at])).collect(),
            }
        };
        let covariate = |all: &Covariate| Covariate {
            name: all.name.clone(),
            values: samples.iter().map(|&at| all.values[at]).collect(),
        };
        Self {
            samples: samples.len(),
            group: self.group.as_ref().map(factor),
            batch: self.batch.as_ref().map(factor),
            covariates: self.covariates.iter().map(covariate).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_selection_renumbers_its_levels_and_wrong_lengths_are_refused() {
        let design = Design::new(4).with_group(Factor::new("group", ["a", "b", "c", "b"])).unwrap();
        let part = design.clone().with_covariate("age", vec![1.0, 2.0, 3.0, 4.0]).unwrap().select(&[2, 3, 1]);
        let group = part.group().unwrap();
        assert_eq!((group.levels(), group.codes()), (&["b".to_owned(), "c".to_owned()][..], &[1, 0, 0][..]));
        assert_eq!(part.covariates()[0].values, [3.0, 4.0, 2.0]);
        assert!(design.clone().with_batch(Factor::new("plex", [1, 2])).is_err());
        assert!(design.with_covariate("age", vec![1.0, f64::NAN, 3.0, 4.0]).is_err());
    }
}
