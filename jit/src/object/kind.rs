//! The table of heap object kinds: one row for each Rust type that lives in the heap.
#![allow(unsafe_code)]

use std::ptr::NonNull;

use crate::heap::{Gc, Header, Object, Trace, Tracer};

/// An operation on an object of any kind.
pub trait KindVisitor {
    fn visit<T: Object>(self, object: Gc<T>);
}

/// A row is `Kind: Type, "Python class name";`, with `+ tail` after a type that is [`Tailed`](crate::heap::Tailed).
macro_rules! kinds {
    ($($kind:ident: $($segment:ident)::+ $(+ $tail:ident)?, $class:literal;)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        #[repr(u8)]
        pub enum Kind { $($kind,)* }

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$kind,)*];

            /// The name of the builtin class of objects of this kind. Kinds with the same name share a class.
            pub const fn class_name(self) -> &'static str {
                match self { $(Self::$kind => $class,)* }
            }

            /// # Safety
            /// The cell holds an intact object.
            #[inline]
            pub unsafe fn visit(cell: NonNull<Header>, visitor: impl KindVisitor) {
                // SAFETY: the header's kind names the type that was placed in the cell.
                unsafe {
                    match cell.as_ref().kind { $(Self::$kind => visitor.visit(Gc::<$($segment)::+>::from_cell(cell)),)* }
                }
            }
        }

        $(impl Object for $($segment)::+ {
            const KIND: Kind = Kind::$kind;
            const HAS_TAIL: bool = !stringify!($($tail)?).is_empty();

            #[inline]
            fn trace_whole(object: Gc<Self>, tracer: &mut Tracer) {
                Self::trace(&object, tracer);
                $(object.$tail().trace(tracer);)?
                if let (Kind::List, Some(list)) = (Self::KIND, object.value().cast::<super::List>()) {
                    list.references().trace(tracer);
                }
            }
        })*
    };
}

kinds! {
    Instance: super::Instance + tail, "object";
    List: super::List, "list";
    Tuple: super::Tuple + tail, "tuple";
    HeapFloat: super::HeapFloat, "float";
    Blob: super::Blob, "object";
    Variable: super::Variable, "object";
    Range: super::Range, "range";
    Slice: super::Slice, "slice";
    RangeIterator: super::RangeIterator, "range_iterator";
    ListIterator: super::ListIterator, "list_iterator";
    TupleIterator: super::TupleIterator, "tuple_iterator";
    Enumerate: super::Enumerate, "enumerate";
    Zip: super::Zip + tail, "zip";
    Str: super::Str + tail, "str";
    BigInt: super::BigInt, "int";
    Bytes: super::Bytes + tail, "bytes";
    ByteArray: super::ByteArray, "bytearray";
    Array: super::Array, "array";
    Dict: super::Dict, "dict";
    Set: super::Set, "set";
    FrozenSet: super::FrozenSet, "frozenset";
    DictKeys: super::DictKeys, "dict_keys";
    DictValues: super::DictValues, "dict_values";
    DictItems: super::DictItems, "dict_items";
    WideRange: super::WideRange, "range";
    WideRangeIterator: super::WideRangeIterator, "longrange_iterator";
    AsciiIterator: super::AsciiIterator, "str_ascii_iterator";
    StrIterator: super::StrIterator, "str_iterator";
    BytesIterator: super::BytesIterator, "bytes_iterator";
    ByteArrayIterator: super::ByteArrayIterator, "bytearray_iterator";
    ArrayIterator: super::ArrayIterator, "arrayiterator";
    SetIterator: super::SetIterator, "set_iterator";
    KeyIterator: super::KeyIterator, "dict_keyiterator";
    ValueIterator: super::ValueIterator, "dict_valueiterator";
    ItemIterator: super::ItemIterator, "dict_itemiterator";
    ReversedKeys: super::ReversedKeys, "dict_reversekeyiterator";
    ReversedValues: super::ReversedValues, "dict_reversevalueiterator";
    ReversedItems: super::ReversedItems, "dict_reverseitemiterator";
    ReversedList: super::ReversedList, "list_reverseiterator";
    Reversed: super::Reversed, "reversed";
    Selections: super::Selections, "selections";
    Map: super::Map, "map";
    Filter: super::Filter, "filter";
    File: super::File, "TextIOWrapper";

    Class: super::Class, "type";
    Code: crate::bytecode::Code, "code";
    Function: super::Function + tail, "function";
    Builtin: super::Builtin, "builtin_function_or_method";
    BoundMethod: super::BoundMethod, "method";
    Cell: super::Cell, "cell";
    Super: super::Super, "super";
    Property: super::Property, "property";
    ClassMethod: super::ClassMethod, "classmethod";
    StaticMethod: super::StaticMethod, "staticmethod";
    Generator: super::Generator + tail, "generator";
    Module: super::Module, "module";
    Member: super::Member, "member_descriptor";
    ExceptionState: super::ExceptionState, "object";
    Total: crate::builtins::Total, "object";
    Traceback: super::Traceback, "traceback";
    CallIterator: super::CallIterator, "callable_iterator";
    SequenceIterator: super::SequenceIterator, "iterator";
}
