//! Types that check themselves whenever they are deserialised.

/// Declares a struct with serde's traits, whose deserialisation ends with its
/// `fn validate(&self) -> Result<(), impl Display>`. There is no way to deserialise it unchecked.
#[macro_export]
macro_rules! validated {
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident {
            $($(#[$field_attribute:meta])* $field_visibility:vis $field:ident: $type:ty,)*
        }
    ) => {
        #[derive(serde::Serialize)]
        $(#[$attribute])*
        $visibility struct $name {
            $($(#[$field_attribute])* $field_visibility $field: $type,)*
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                #[derive(serde::Deserialize)]
                struct Unchecked {
                    $($(#[$field_attribute])* $field: $type,)*
                }
                let Unchecked { $($field),* } = serde::Deserialize::deserialize(deserializer)?;
                let loaded = Self { $($field),* };
                loaded.validate().map_err(serde::de::Error::custom)?;
                Ok(loaded)
            }
        }
    };
}
