//! Options that users choose by name.

/// An enum with one name for each value, the same on the command line and in files.
pub trait Named: Copy + 'static {
    /// Every value.
    const ALL: &'static [Self];

    /// The value's name.
    fn name(self) -> &'static str;

    /// A sentence about the value, for help texts.
    fn description(self) -> &'static str;

    /// Other spellings of the name.
    fn aliases(self) -> &'static [&'static str];

    /// The value with this name.
    fn from_name(name: &str) -> Option<Self> {
        Self::ALL
            .iter()
            .copied()
            .find(|value| value.name() == name || value.aliases().contains(&name))
    }
}

/// Declares an enum that is [`Named`], and that prints and serialises as its names.
macro_rules! named_enum {
    ($(#[$meta:meta])* pub enum $enum:ident {
        $(#[doc = $doc:literal] $(#[$default:ident])? $variant:ident = $name:literal $(| $alias:literal)*,)*
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        pub enum $enum {
            $(#[doc = $doc] $(#[$default])? #[serde(rename = $name)] $variant,)*
        }

        impl $crate::Named for $enum {
            const ALL: &'static [Self] = &[$(Self::$variant),*];

            fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            fn aliases(self) -> &'static [&'static str] {
                match self { $(Self::$variant => &[$($alias),*],)* }
            }

            fn description(self) -> &'static str {
                match self { $(Self::$variant => $doc.trim(),)* }
            }
        }

        impl std::fmt::Display for $enum {
            fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
                out.write_str($crate::Named::name(*self))
            }
        }
    };
}

pub(crate) use named_enum;
