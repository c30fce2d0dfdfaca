//! The items that are most like each item.

use super::{Ids, Ranked, Recommender};
use crate::words::{count, some_of};
use crate::{Control, Error};
use absentia_io::{Output, TableWriter};
use absentia_numeric::parallel;

/// The items whose lists are held at a time.
const BATCH: usize = 4096;

/// Lists of similar items, which are worked out as they are asked for.
pub struct SimilarItems<'a> {
    recommender: &'a Recommender<'a>,
    items: Vec<&'a str>,
    top: usize,
}

impl<'a> SimilarItems<'a> {
    /// Up to `top` for each of `items`, or else for every item of the model. An unknown item has none.
    pub fn new(recommender: &'a Recommender<'a>, items: Option<&'a Ids>, top: usize) -> Result<Self, Error> {
        super::checks::check_top(top)?;
        if recommender.model().similar_items(None).is_none() {
            return Err(Error::Usage("this method has no similar items; the default method has".into()));
        }
        Ok(Self { recommender, items: items.unwrap_or(recommender.model().log().items()).iter().collect(), top })
    }

    /// Calls `take` with one batch of items and their lists after another.
    pub fn for_each_batch(
        &self,
        control: &Control,
        mut take: impl FnMut(&[&'a str], &[Vec<Ranked<'a>>]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        for (number, items) in self.items.chunks(BATCH).enumerate() {
            control.step("comparing items", number * BATCH, self.items.len())?;
            let list = |item: &&str| self.recommender.similar(item, self.top).unwrap_or_default();
            take(items, &parallel::map_each(items.len(), 64, |at| list(&items[at])))?;
        }
        Ok(())
    }

    /// Writes the table `item rank similar score`.
    pub fn write(&self, output: &mut Output, control: &Control) -> Result<(), Error> {
        let mut table = TableWriter::new(output, ["item", "rank", "similar", "score"])?;
        self.for_each_batch(control, |items, lists| {
            Ok(table.blocks(items.len(), items.len().div_ceil(16), |block, rows| {
                for (item, list) in items[block.clone()].iter().zip(&lists[block]) {
                    for (rank, similar) in list.iter().enumerate() {
                        rows.text(item).integer(rank + 1).text(similar.item).single(similar.score).end_row();
                    }
                }
            })?)
        })
    }

    /// Which items get a list, and which the model does not know.
    pub fn summary(&self) -> Vec<String> {
        let known = self.recommender.model().log().items();
        let unknown = self.items.iter().filter(|item| known.index(item).is_none()).map(|item| item.to_string());
        let (mut lines, number) = (
            vec![format!("Up to {} similar items for {}.", self.top, count(self.items.len(), "item"))],
            unknown.clone().count(),
        );
        lines.extend((number > 0).then(|| {
            format!("Warning: there is no list for {} ({}).", count(number, "unknown item"), some_of(unknown))
        }));
        lines
    }
}
