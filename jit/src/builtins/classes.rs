//! Which builtin class has which constructor, methods and operators.

use super::collection::{dict, list, range, sequence, set, slice};
use super::modules::array;
use super::native::{Table, native, natives, wrong_type};
use super::number::{methods as numbers, parse};
use super::text::{case, codec, edit, search, spec, split, template};
use super::{adapters, bytes, console, file, functions, iterators, repr};
use crate::heap::Gc;
use crate::object::{Class, Kind, Module, NativeFunction};
use crate::value::Value;
use crate::vm::Vm;

const SHOWN: Table = natives! {
    "builtin.__repr__" => repr::repr_method,
};

const HASHED: Table = natives! {
    "builtin.__hash__" => |vm: &mut Vm, receiver| match vm.payload(receiver) {
        value if matches!(value.kind(), Some(Kind::Instance)) => Err(wrong_type(vm, "a builtin value", receiver)),
        value => vm.hash(value),
    },
};

const FORMATTED: Table = natives! {
    "builtin.__format__" => spec::format_method,
};

const REVERSED: Table = natives! {
    "builtin.__reversed__" => |vm: &mut Vm, receiver| {
        iterators::reverse_builtin(vm, vm.payload(receiver)).ok_or_else(|| wrong_type(vm, "reversible", receiver))
    },
};

const NUMBER: &[Table] = &[SHOWN, HASHED, FORMATTED, numbers::NUMBER_METHODS];
const TEXT: &[Table] = &[SHOWN, case::METHODS, search::METHODS, split::METHODS, edit::METHODS];
const VIEW: &[Table] = &[SHOWN, REVERSED];

/// A row of the table of classes.
struct Definition {
    kind: Kind,
    constructor: Option<NativeFunction>,
    methods: &'static [&'static [Table]],
    getters: &'static [Table],
    class_methods: Table,
    static_methods: Table,
    hashable: bool,
}

impl Definition {
    const fn new(kind: Kind, methods: &'static [&'static [Table]]) -> Self {
        Self { kind, constructor: None, methods, getters: &[], class_methods: &[], static_methods: &[], hashable: true }
    }

    const fn made_by(self, constructor: NativeFunction) -> Self {
        Self { constructor: Some(constructor), ..self }
    }

    const fn getters(self, getters: &'static [Table]) -> Self {
        Self { getters, ..self }
    }

    const fn on_class(self, class_methods: Table, static_methods: Table) -> Self {
        Self { class_methods, static_methods, ..self }
    }

    const fn unhashable(self) -> Self {
        Self { hashable: false, ..self }
    }
}

const CLASSES: &[Definition] = &[
    Definition::new(Kind::BigInt, &[NUMBER, &[numbers::INT_METHODS]])
        .made_by(native!("int", parse::new_int, ["base"]))
        .getters(&[numbers::NUMBER_GETTERS, numbers::INT_GETTERS])
        .on_class(numbers::INT_CLASS_METHODS, &[]),
    Definition::new(Kind::HeapFloat, &[NUMBER, &[numbers::FLOAT_METHODS]])
        .made_by(native!("float", parse::new_float))
        .getters(&[numbers::NUMBER_GETTERS]),
    Definition::new(Kind::Str, &[TEXT, &[HASHED, case::STR_METHODS, edit::STR_METHODS, template::STR_METHODS]])
        .made_by(native!("str", codec::new_str, ["object", "encoding", "errors"]))
        .on_class(&[], edit::STR_STATIC_METHODS),
    Definition::new(Kind::Bytes, &[TEXT, &[HASHED, bytes::METHODS]])
        .made_by(native!("bytes", bytes::new_bytes, ["source", "encoding", "errors"]))
        .on_class(bytes::CLASS_METHODS, bytes::STATIC_METHODS),
    Definition::new(Kind::ByteArray, &[TEXT, &[bytes::METHODS, bytes::BYTE_ARRAY_METHODS, bytes::RESIZABLE_METHODS]])
        .made_by(native!("bytearray", bytes::new_byte_array, ["source", "encoding", "errors"]))
        .on_class(bytes::CLASS_METHODS, bytes::STATIC_METHODS)
        .unhashable(),
    Definition::new(Kind::Array, &[&[SHOWN, sequence::METHODS, bytes::RESIZABLE_METHODS, array::METHODS]])
        .made_by(native!("array", array::new))
        .getters(&[array::GETTERS])
        .unhashable(),
    Definition::new(Kind::List, &[&[SHOWN, REVERSED, sequence::METHODS, list::METHODS]])
        .made_by(native!("list", list::new))
        .unhashable(),
    Definition::new(Kind::Tuple, &[&[SHOWN, HASHED, sequence::METHODS]]).made_by(native!("tuple", sequence::new_tuple)),
    Definition::new(Kind::Range, &[&[SHOWN, HASHED, REVERSED, range::METHODS]])
        .made_by(native!("range", range::new))
        .getters(&[range::GETTERS]),
    Definition::new(Kind::Slice, &[&[SHOWN, HASHED, slice::METHODS]])
        .made_by(native!("slice", slice::new))
        .getters(&[slice::GETTERS]),
    Definition::new(Kind::Dict, &[&[SHOWN, REVERSED, dict::METHODS]])
        .made_by(native!("dict", dict::new, ["**"]))
        .on_class(dict::CLASS_METHODS, &[])
        .unhashable(),
    Definition::new(Kind::DictKeys, &[VIEW, &[set::VIEW_METHODS]]).unhashable(),
    Definition::new(Kind::DictItems, &[VIEW, &[set::VIEW_METHODS]]).unhashable(),
    Definition::new(Kind::DictValues, &[VIEW]),
    Definition::new(Kind::Set, &[&[SHOWN, set::METHODS, set::MUTABLE_METHODS]])
        .made_by(native!("set", set::new_set))
        .unhashable(),
    Definition::new(Kind::FrozenSet, &[&[SHOWN, HASHED, set::METHODS]]).made_by(native!("frozenset", set::new_frozen)),
    Definition::new(Kind::Enumerate, &[]).made_by(native!("enumerate", adapters::new_enumerate, ["iterable", "start"])),
    Definition::new(Kind::Zip, &[]).made_by(native!("zip", adapters::new_zip, ["**"])),
    Definition::new(Kind::Map, &[]).made_by(native!("map", adapters::new_map, ["**"])),
    Definition::new(Kind::Filter, &[]).made_by(native!("filter", adapters::new_filter)),
    Definition::new(Kind::Reversed, &[]).made_by(native!("reversed", iterators::new_reversed)),
    Definition::new(Kind::File, &[&[file::METHODS]]).getters(&[file::GETTERS]),
];

/// Gives the builtin classes their methods, and the `builtins` module its classes and functions.
pub fn install(vm: &mut Vm, builtins: Gc<Module>) {
    for byte in 0..128_u8 {
        let text = vm.character(byte.into());
        vm.heap.pin(text);
        vm.builtins.ascii[usize::from(byte)] = text;
    }
    for definition in CLASSES {
        let class = vm.class_of_kind(definition.kind);
        definition.methods.iter().copied().flatten().for_each(|table| vm.define_methods(class, table));
        definition.getters.iter().for_each(|table| vm.define_getters(class, table));
        vm.define_class_methods(class, definition.class_methods);
        vm.define_static_methods(class, definition.static_methods);
        if !definition.hashable {
            vm.define_attribute(class, "__hash__", Value::NONE);
        }
        if let Some(constructor) = definition.constructor {
            publish(vm, (definition.kind != Kind::Array).then_some(builtins), class, constructor);
        }
    }
    publish(vm, Some(builtins), vm.classes.bool, native!("bool", parse::new_bool));
    for table in [functions::FUNCTIONS, numbers::FUNCTIONS, file::FUNCTIONS, console::FUNCTIONS] {
        vm.define_functions(builtins, table);
    }
    vm.builtins.identity_hash = vm.lookup(vm.classes.object, crate::name::Name::HASH).unwrap_or_default();
    console::open_standard_streams(vm);
}

fn publish(vm: &mut Vm, module: Option<Gc<Module>>, class: Gc<Class>, constructor: NativeFunction) {
    vm.define_constructor(class, constructor);
    if let Some(module) = module {
        vm.define(module, &vm.name_text(class.name), class.value());
    }
}

/// The special methods that a builtin class gets as wrappers around the operators' entry points, separated by spaces.
pub fn special_methods(class_name: &str) -> &'static str {
    macro_rules! groups {
        (order) => { "__eq__ __ne__ __lt__ __le__ __gt__ __ge__" };
        (arithmetic) => {
            "__add__ __radd__ __sub__ __rsub__ __mul__ __rmul__ __truediv__ __rtruediv__ __floordiv__ __rfloordiv__ \
             __mod__ __rmod__ __pow__ __rpow__ __neg__ __pos__ __bool__"
        };
        (bitwise) => { "__and__ __rand__ __or__ __ror__ __xor__ __rxor__" };
        (container) => { "__len__ __iter__ __contains__" };
        (sequence) => { "__getitem__ __add__ __mul__ __rmul__" };
        (mutable) => { "__setitem__ __delitem__ __iadd__ __imul__" };
        ($($group:ident)+ $(, $others:literal)?) => { concat!($(groups!($group), " ",)+ $($others)?).trim_ascii_end() };
    }
    match class_name {
        "int" => groups!(order arithmetic bitwise, "__lshift__ __rlshift__ __rshift__ __rrshift__ __invert__"),
        "bool" => groups!(bitwise),
        "float" => groups!(order arithmetic),
        "str" | "bytes" => groups!(order container sequence, "__mod__"),
        "bytearray" => groups!(order container sequence mutable, "__mod__"),
        "list" | "array" => groups!(order container sequence mutable),
        "tuple" => groups!(order container sequence),
        "range" => groups!(order container, "__getitem__ __bool__"),
        "slice" => groups!(order),
        "dict" => groups!(order container, "__getitem__ __setitem__ __delitem__ __or__ __ror__ __ior__"),
        "dict_keys" | "dict_items" | "frozenset" => groups!(order container bitwise, "__sub__ __rsub__"),
        "dict_values" => "__len__ __iter__",
        "set" => groups!(order container bitwise, "__sub__ __rsub__ __iand__ __ior__ __ixor__ __isub__"),
        _ => "",
    }
}
