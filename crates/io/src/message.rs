//! Sentences for the user, in which the options stay typed so that each front can spell them its own way.

use std::fmt;

/// An option that says how to read a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is the field of the same name in one of the option structs")]
pub enum Setting {
    Separator,
    Header,
    Sheet,
    Encoding,
    Decimal,
    MissingValue,
    Columns,
    IdColumn,
    SamplesInRows,
    FeatureColumn,
    SampleColumn,
    ValueColumn,
    Group,
    Batch,
    Covariate,
    UserColumn,
    ItemColumn,
    RatingColumn,
    TimeColumn,
    TimeFormat,
    Wide,
    Implicit,
    KeepNullIds,
    /// What is new in a table that a saved model is applied to.
    New,
}

impl Setting {
    /// The name in snake case, such as `id_column`.
    pub fn name(self) -> String {
        let words = format!("{self:?}");
        let snake = words.char_indices().flat_map(|(at, letter)| {
            (at > 0 && letter.is_ascii_uppercase()).then_some('_').into_iter().chain([letter.to_ascii_lowercase()])
        });
        snake.collect()
    }

    /// Whether the option is only on or off.
    pub fn is_switch(self) -> bool {
        matches!(self, Self::Header | Self::SamplesInRows | Self::Wide | Self::Implicit | Self::KeepNullIds)
    }

    /// The suggestion to give it this `value`.
    pub fn to(self, value: impl ToString) -> Hint {
        self.to_all([value])
    }

    pub(crate) fn to_all(self, values: impl IntoIterator<Item = impl ToString>) -> Hint {
        Hint { setting: self, values: values.into_iter().map(|value| value.to_string()).collect() }
    }
}

/// An option that a [`Message`] suggests.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hint {
    /// The option.
    pub setting: Setting,
    /// The values to give it, all together. There are none for a switch, or where the user must choose.
    pub values: Vec<String>,
}

/// As a keyword argument: `sheet`, `wide=true`, `columns=["a*", "b*"]`.
impl fmt::Display for Hint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.setting.name();
        match &self.values[..] {
            [] if self.setting.is_switch() => write!(f, "{name}=true"),
            [] => write!(f, "{name}"),
            [value] => write!(f, "{name}={value:?}"),
            values => write!(f, "{name}={values:?}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Part {
    Text(String),
    Hint(Hint),
}

/// A clause in lower case, with the options that it suggests.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Message(Vec<Part>);

impl Message {
    /// The options that the message suggests.
    pub fn hints(&self) -> impl Iterator<Item = &Hint> {
        self.0.iter().filter_map(|part| match part {
            Part::Hint(hint) => Some(hint),
            Part::Text(_) => None,
        })
    }

    /// The text, with each option spelled by `spell`.
    pub fn worded(&self, spell: impl Fn(&Hint) -> String) -> String {
        let word = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            Part::Hint(hint) => spell(hint),
        };
        self.0.iter().map(word).collect()
    }

    /// This message with `more` after it.
    #[must_use]
    pub fn then(self, more: impl Into<Self>) -> Self {
        self.joined(more.into())
    }

    #[cold]
    fn joined(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.worded(Hint::to_string))
    }
}

impl From<String> for Message {
    #[cold]
    fn from(text: String) -> Self {
        Self(vec![Part::Text(text)])
    }
}

impl From<&str> for Message {
    #[cold]
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Hint> for Message {
    #[cold]
    fn from(hint: Hint) -> Self {
        Self(vec![Part::Hint(hint)])
    }
}

impl From<Setting> for Message {
    #[cold]
    fn from(setting: Setting) -> Self {
        Hint { setting, values: Vec::new() }.into()
    }
}

/// Joins texts, settings and hints into a [`Message`].
macro_rules! message {
    ($($part:expr),+ $(,)?) => { $crate::Message::default()$(.then($part))+ };
}
pub(crate) use message;
