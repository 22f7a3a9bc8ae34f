//! The values that documents and the state are made of.

mod json;
mod map;
mod merge;

use ecow::{EcoString, EcoVec};

pub use self::map::Map;
pub use self::merge::{difference, normalize, overlay};
use crate::Span;

/// The keys that lead from an entry to a value inside it.
pub type Path = Vec<EcoString>;

/// A value and where it was written. Clones are cheap, and equality ignores the place.
///
/// Only values that a document states have a span. That is how, after a merge, a mistake in the document is told
/// apart from something that was already in the store.
#[derive(Clone, Debug)]
pub struct Value {
    pub kind: Kind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Null,
    Bool(bool),
    Integer(i64),
    /// Always finite.
    Float(f64),
    Text(EcoString),
    List(EcoVec<Value>),
    Map(Map),
    /// Stands in for a value whose mistake is already reported, so that it causes no second error.
    Invalid,
}

impl Value {
    pub fn new(kind: Kind, span: Span) -> Self {
        Self { kind, span }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Null)
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self.kind {
            Kind::Bool(flag) => Some(flag),
            _ => None,
        }
    }

    #[expect(clippy::cast_precision_loss, reason = "the ranges of numeric keys are far below 2^53")]
    pub(crate) fn as_number(&self) -> Option<f64> {
        match self.kind {
            Kind::Integer(number) => Some(number as f64),
            Kind::Float(number) => Some(number),
            _ => None,
        }
    }

    pub fn as_text(&self) -> Option<&EcoString> {
        match &self.kind {
            Kind::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        match &self.kind {
            Kind::List(items) => Some(items),
            _ => None,
        }
    }

    pub fn as_map(&self) -> Option<&Map> {
        match &self.kind {
            Kind::Map(map) => Some(map),
            _ => None,
        }
    }

    fn without_spans(&self) -> Self {
        match &self.kind {
            Kind::List(items) => items.iter().map(Self::without_spans).collect(),
            Kind::Map(map) => map.without_spans().into(),
            other => other.clone().into(),
        }
    }

    /// Whether this value, or one inside it, failed to read.
    pub fn is_flawed(&self) -> bool {
        match &self.kind {
            Kind::Invalid => true,
            Kind::List(items) => items.iter().any(Self::is_flawed),
            Kind::Map(map) => map.is_flawed(),
            _ => false,
        }
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind
    }
}

impl From<Kind> for Value {
    fn from(kind: Kind) -> Self {
        Self::new(kind, Span::NONE)
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Kind::Bool(flag).into()
    }
}

impl From<EcoString> for Value {
    fn from(text: EcoString) -> Self {
        Kind::Text(text).into()
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Kind::Text(text.into()).into()
    }
}

impl From<Map> for Value {
    fn from(map: Map) -> Self {
        Kind::Map(map).into()
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Kind::List(items.into_iter().map(Into::into).collect()).into()
    }
}
