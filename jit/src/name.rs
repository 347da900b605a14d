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
    DELATTR = "__delattr__",
    DELITEM = "__delitem__",
    REPR = "__repr__",
    STR = "__str__",
    FORMAT = "__format__",
    HASH = "__hash__",
    INDEX = "__index__",
    INT = "__int__",
    FLOAT = "__float__",
    ROUND = "__round__",
    ABS = "__abs__",
    DIVMOD = "__divmod__",
    RDIVMOD = "__rdivmod__",
    REVERSED = "__reversed__",
    MISSING = "__missing__",
    NEG = "__neg__",
    POS = "__pos__",
    INVERT = "__invert__",
    LT = "__lt__",
    LE = "__le__",
    EQ = "__eq__",
    NE = "__ne__",
    GT = "__gt__",
    GE = "__ge__",
    ENTER = "__enter__",
    EXIT = "__exit__",
    NAME = "__name__",
    QUALNAME = "__qualname__",
    MODULE = "__module__",
    DOC = "__doc__",
    CLASS = "__class__",
    CLASSCELL = "__classcell__",
    DICT = "__dict__",
    SLOTS = "__slots__",
    WEAKREF = "__weakref__",
    FILE = "__file__",
    PATH = "__path__",
    PACKAGE = "__package__",
    ALL = "__all__",
    PREPARE = "__prepare__",
    INIT_SUBCLASS = "__init_subclass__",
    SET_NAME = "__set_name__",
    CLASS_GETITEM = "__class_getitem__",
    MRO_ENTRIES = "__mro_entries__",
    INSTANCECHECK = "__instancecheck__",
    SUBCLASSCHECK = "__subclasscheck__",
    ABSTRACTMETHODS = "__abstractmethods__",
    DIR = "__dir__",
    ADD = "__add__",
    RADD = "__radd__",
    IADD = "__iadd__",
    SUB = "__sub__",
    RSUB = "__rsub__",
    ISUB = "__isub__",
    MUL = "__mul__",
    RMUL = "__rmul__",
    IMUL = "__imul__",
    MATMUL = "__matmul__",
    RMATMUL = "__rmatmul__",
    IMATMUL = "__imatmul__",
    TRUEDIV = "__truediv__",
    RTRUEDIV = "__rtruediv__",
    ITRUEDIV = "__itruediv__",
    FLOORDIV = "__floordiv__",
    RFLOORDIV = "__rfloordiv__",
    IFLOORDIV = "__ifloordiv__",
    MOD = "__mod__",
    RMOD = "__rmod__",
    IMOD = "__imod__",
    POW = "__pow__",
    RPOW = "__rpow__",
    IPOW = "__ipow__",
    LSHIFT = "__lshift__",
    RLSHIFT = "__rlshift__",
    ILSHIFT = "__ilshift__",
    RSHIFT = "__rshift__",
    RRSHIFT = "__rrshift__",
    IRSHIFT = "__irshift__",
    AND = "__and__",
    RAND = "__rand__",
    IAND = "__iand__",
    OR = "__or__",
    ROR = "__ror__",
    IOR = "__ior__",
    XOR = "__xor__",
    RXOR = "__rxor__",
    IXOR = "__ixor__",
    KEYS = "keys",
    SEND = "send",
    THROW = "throw",
    CLOSE = "close",
    VALUE = "value",
    STATIC_ATTRIBUTES = "__static_attributes__",
    EXCEPTION_STATE = "<exception>",
    ATTRIBUTE_DICT = "<dict>",
}

pub struct Names {
    texts: Vec<Rc<str>>,
    by_text: FxHashMap<Rc<str>, Name>,
}

impl Names {
    /// The name that an identifier stands for inside a class, which differs for `__private` ones.
    pub fn mangle(&mut self, class: &str, text: &str) -> Name {
        match class.trim_start_matches('_') {
            owner if text.starts_with("__") && !text.ends_with("__") && !owner.is_empty() => {
                self.intern(&format!("_{owner}{text}"))
            }
            _ => self.intern(text),
        }
    }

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
