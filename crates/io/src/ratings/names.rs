//! The usual names of the columns of a ratings file.

use crate::Setting;
use crate::text::name_key;

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    User,
    Item,
    Rating,
    Time,
}

// Each list starts with the best names.
const USERS: &str = "user u uid usr customer cust reviewer rater member client visitor account profile author \
    person subject participant respondent reader viewer listener buyer shopper student player login \
    benutzer nutzer kunde utilisateur usuario cliente utente gebruiker";
const ITEMS: &str = "item i iid movie product asin parentasin isbn book song track business anime film joke game \
    app recipe beer wine article sku course restaurant hotel place venue video show album artist content \
    object offering listing clothing coat mid pid title artikel produkt produit producto pelicula libro livre";
const RATINGS: &str = "rating ratings rate r stars star starrating overall score bookrating userrating movierating \
    itemrating productrating reviewrating overallrating ratingvalue reviewscore userscore myrating myscore \
    reviewoverall grade vote value val label liked like preference pref response feedback target y \
    click clicked bewertung sterne note notation calificacion puntuacion valutazione nota";
const TIMES: &str = "timestamp time datetime date ts t tstamp unixtime unixreviewtime unixtimestamp epoch ratedat \
    createdat created updatedat ratingdate daterated ratingtime reviewtime reviewdate eventtime when \
    zeit zeitstempel datum fecha";
/// Names of a column that says how often, which is the rating only if the options say so.
pub(super) const COUNTS: &str = "count counts plays playcount listens quantity qty views pageviews clicks weight";
pub(super) const PREDICTIONS: &str = "prediction predicted pred predictedrating estimate est yhat score";
const ID_SUFFIXES: [&str; 13] =
    ["id", "ids", "", "s", "idx", "index", "key", "code", "no", "nr", "number", "name", "title"];

impl Role {
    pub const ALL: [Self; 4] = [Self::User, Self::Item, Self::Rating, Self::Time];

    pub fn word(self) -> &'static str {
        ["user", "item", "rating", "time"][self as usize]
    }

    /// The option that names the role's column.
    pub fn setting(self) -> Setting {
        [Setting::UserColumn, Setting::ItemColumn, Setting::RatingColumn, Setting::TimeColumn][self as usize]
    }

    /// How well `name` fits the role, lower being better; `None` if it does not.
    pub fn fit(self, name: &[u8]) -> Option<usize> {
        // What follows these is a type or a unit, as in `user_id:token` and `Rating (1-5)`.
        let key = name_key(name.split(|byte| b":([".contains(byte)).next()?);
        if key.is_empty() || key.bytes().any(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let usual = [USERS, ITEMS, RATINGS, TIMES][self as usize];
        let rank = |stem: &str| usual.split(' ').position(|word| word == stem);
        if matches!(self, Self::Rating | Self::Time) {
            return rank(&key);
        }
        let fits = ID_SUFFIXES.iter().enumerate().filter_map(|(order, suffix)| {
            let stem = key.strip_suffix(suffix).filter(|stem| stem.len() > 1 || suffix.is_empty())?;
            Some(ID_SUFFIXES.len() * rank(stem)? + order)
        });
        fits.chain(key.strip_prefix("id").and_then(rank).map(|rank| ID_SUFFIXES.len() * rank)).min()
    }

    /// The column of `names` that fits the role best.
    pub fn find<T: AsRef<[u8]>>(self, names: &[T]) -> Option<usize> {
        let fits = names.iter().enumerate().filter_map(|(column, name)| Some((self.fit(name.as_ref())?, column)));
        fits.min().map(|(_, column)| column)
    }
}

/// The column of `names` that has the first of the `usual` names that any has.
pub(super) fn find_named(usual: &str, names: &[String]) -> Option<usize> {
    usual.split(' ').find_map(|usual| names.iter().position(|name| name_key(name) == usual))
}

/// Whether `cell` is the usual name of some role, or announces ids as `id` and `wine_lot_id` do.
pub(super) fn is_column_name(cell: &[u8]) -> bool {
    matches!(&cell.to_ascii_lowercase()[..], b"id" | b"ids" | b"name" | [.., b'_' | b' ' | b'.' | b'-', b'i', b'd'])
        || matches!(cell, [.., b'a'..=b'z', b'I', b'd' | b'D'])
        || Role::ALL.iter().any(|role| role.fit(cell).is_some())
}
