//! Choices that users make by name.

use crate::Error;

/// Declares an enum whose variants have names, with `ALL`, `name`, `Display` and `FromStr`.
macro_rules! named {
    ($(#[$doc:meta])* $name:ident, $what:literal { $($(#[$about:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$about])* #[serde(rename = $text)] $variant,)*
        }

        impl $name {
            /// Every choice, the default first.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name that users type.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.name())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::Error;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                $crate::names::parse($what, text, &[$(($text, Self::$variant)),*])
            }
        }
    };
}
pub(crate) use named;

/// The choice called `text`, in any letter case and with `_` for `-`.
pub(crate) fn parse<T: Copy>(what: &str, text: &str, choices: &[(&str, T)]) -> Result<T, Error> {
    let wanted = text.to_ascii_lowercase().replace('_', "-");
    choices.iter().find(|(name, _)| *name == wanted).map(|&(_, choice)| choice).ok_or_else(|| {
        let names: Vec<&str> = choices.iter().map(|&(name, _)| name).collect();
        Error::Usage(format!("`{text}` is not a {what}; choose from {}", names.join(", ")))
    })
}

/// Fails on the first option that is marked as given to a method that lacks it.
pub(crate) fn refuse_lacking(method: &str, options: &[(&str, bool)]) -> Result<(), Error> {
    match options.iter().find(|(_, lacking)| *lacking) {
        Some((option, _)) => Err(Error::Usage(format!("the method {method} does not take the option `{option}`"))),
        None => Ok(()),
    }
}

/// `chosen` without repeats, or `all` if nothing was chosen, followed by whichever of `always` it lacks.
pub(crate) fn line_up<T: Copy + PartialEq>(chosen: &[T], all: &[T], always: &[T]) -> Vec<T> {
    let mut methods = Vec::new();
    for &method in if chosen.is_empty() { all } else { chosen }.iter().chain(always) {
        if !methods.contains(&method) {
            methods.push(method);
        }
    }
    methods
}
