//! Interned identifiers: the names of variables, attributes and keyword arguments.

use std::rc::Rc;

use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(transparent)]
pub struct Name(pub u32);

/// Declares the names that the runtime itself looks up, as constants of [`Name`].
macro_rules! well_known {
    ($($constant:ident = $text:literal,)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum WellKnown { $($constant,)* }

        impl Name {
            $(pub const $constant: Self = Self(WellKnown::$constant as u32);)*
        }

        const WELL_KNOWN: &[&str] = &[$($text,)*];
    };
}

well_known! {
    PAYLOAD = "<payload>",
    INIT = "__init__",
    NEW = "__new__",
    CALL = "__call__",
    GETATTR = "__getattr__",
    GETATTRIBUTE = "__getattribute__",
    SETATTR = "__setattr__",
    GET = "__get__",
    SET = "__set__",
    DELETE = "__delete__",
    GETITEM = "__getitem__",
    SETITEM = "__setitem__",
    CONTAINS = "__contains__",
    BOOL = "__bool__",
    LEN = "__len__",
    ITER = "__iter__",
    NEXT = "__next__",
}

pub struct Names {
    texts: Vec<Rc<str>>,
    by_text: FxHashMap<Rc<str>, Name>,
}

impl Names {
    pub fn intern(&mut self, text: &str) -> Name {
        self.find(text).unwrap_or_else(|| {
            let (name, text) = (Name(self.texts.len() as u32), Rc::<str>::from(text));
            self.texts.push(text.clone());
            self.by_text.insert(text, name);
            name
        })
    }

    pub fn find(&self, text: &str) -> Option<Name> {
        self.by_text.get(text).copied()
    }

    pub fn text(&self, name: Name) -> &Rc<str> {
        &self.texts[name.0 as usize]
    }
}

impl Default for Names {
    fn default() -> Self {
        let mut names = Self { texts: Vec::new(), by_text: FxHashMap::default() };
        for text in WELL_KNOWN {
            names.intern(text);
        }
        names
    }
}
