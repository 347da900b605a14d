//! The builtin classes: making them, before there is a VM, and finding the class of a value.

use std::rc::Rc;

use crate::heap::{Gc, Heap};
use crate::name::{Name, Names};
use crate::object::{Ancestry, Class, Instance, Kind, Namespace, ShapeId, Shapes, Storage};
use crate::value::Value;
use crate::vm::Vm;

/// A row is `Class: Base,`. A base comes before its subclasses.
macro_rules! exceptions {
    ($($class:ident: $base:ident,)*) => {
        /// A builtin exception class.
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        #[allow(dead_code, clippy::enum_variant_names, reason = "these are Python's, and only programs raise some")]
        pub enum Exception { BaseException, $($class,)* }

        const EXCEPTIONS: &[(&str, Exception)] = &[$((stringify!($class), Exception::$base),)*];
    };
}

exceptions! {
    GeneratorExit: BaseException, KeyboardInterrupt: BaseException, SystemExit: BaseException,
    Exception: BaseException,
    ArithmeticError: Exception,
    FloatingPointError: ArithmeticError, OverflowError: ArithmeticError, ZeroDivisionError: ArithmeticError,
    AssertionError: Exception, AttributeError: Exception, BufferError: Exception, EOFError: Exception,
    ImportError: Exception, ModuleNotFoundError: ImportError,
    LookupError: Exception, IndexError: LookupError, KeyError: LookupError,
    MemoryError: Exception,
    NameError: Exception, UnboundLocalError: NameError,
    OSError: Exception,
    ConnectionError: OSError, BrokenPipeError: ConnectionError, FileExistsError: OSError, FileNotFoundError: OSError,
    IsADirectoryError: OSError, NotADirectoryError: OSError, PermissionError: OSError, TimeoutError: OSError,
    ReferenceError: Exception,
    RuntimeError: Exception, NotImplementedError: RuntimeError, RecursionError: RuntimeError,
    StopAsyncIteration: Exception, StopIteration: Exception,
    SyntaxError: Exception, IndentationError: SyntaxError,
    SystemError: Exception, TypeError: Exception,
    ValueError: Exception, UnicodeError: ValueError,
    UnicodeDecodeError: UnicodeError, UnicodeEncodeError: UnicodeError,
    Warning: Exception, DeprecationWarning: Warning, FutureWarning: Warning, RuntimeWarning: Warning,
    UserWarning: Warning,
}

impl Exception {
    /// What ends a sequence that is iterated by its indices.
    pub const PAST_THE_END: &[Self] = &[Self::IndexError, Self::StopIteration];
}

/// The builtin classes that have no [`Kind`] of their own, and the most used of those that have.
pub struct Classes {
    pub object: Gc<Class>,
    pub type_: Gc<Class>,
    pub int: Gc<Class>,
    pub bool: Gc<Class>,
    pub float: Gc<Class>,
    pub none: Gc<Class>,
    /// The class of the error that names an unsupported feature. It is no `BaseException`, so nothing catches it.
    pub unsupported: Gc<Class>,
    pub not_implemented: Value,
    pub ellipsis: Value,
    /// In the order of [`Exception`].
    pub exceptions: Vec<Gc<Class>>,
    /// The number of classes made so far.
    pub(super) count: u32,
}

/// The parts of a VM that making a class needs.
pub(super) struct ClassMaker<'vm> {
    pub heap: &'vm mut Heap,
    pub shapes: &'vm mut Shapes,
    pub names: &'vm mut Names,
    pub count: &'vm mut u32,
}

impl ClassMaker<'_> {
    /// A builtin class with no attributes. `ancestors` is its method order, less itself.
    pub fn make(&mut self, name: Name, bases: &[Gc<Class>], ancestors: &[Gc<Class>], capacity: u16) -> Gc<Class> {
        let root_shape = self.shapes.add_root(None, capacity);
        let class = self.heap.alloc(Class {
            name,
            qualified_name: self.names.text(name).clone(),
            metaclass: None,
            bases: bases.to_vec(),
            mro: Vec::new(),
            subclasses: Vec::new(),
            ancestry: Ancestry::new(*self.count, ancestors.iter().map(|ancestor| ancestor.ancestry.id)),
            attributes: Namespace::default(),
            root_shape,
            dictionary_shape: None,
            storage: bases.first().map_or(Storage::Plain, |base| base.storage),
            constructor: None,
            is_builtin: true,
            is_abstract: false,
            has_dict: bases.iter().any(|base| base.has_dict),
        });
        *self.count += 1;
        self.heap.pin(class);
        self.shapes[root_shape].class = Some(class);
        class.edit_plain().mro = [&[class], ancestors].concat();
        bases.iter().for_each(|base| base.edit_plain().subclasses.push(class));
        class
    }

    fn derive(&mut self, name: &str, base: Gc<Class>) -> Gc<Class> {
        let name = self.names.intern(name);
        self.make(name, &[base], &base.mro, 1)
    }

    fn with_values(&mut self, name: &str, base: Gc<Class>) -> Gc<Class> {
        let class = self.derive(name, base);
        class.edit_plain().storage = Storage::Builtin(class);
        class
    }

    fn exception_root(&mut self, name: &str, object: Gc<Class>) -> Gc<Class> {
        let class = self.derive(name, object);
        (class.edit_plain().storage, class.edit_plain().has_dict) = (Storage::Exception, true);
        class
    }

    fn singleton(&mut self, class_name: &str, object: Gc<Class>) -> Value {
        let root = self.with_values(class_name, object).root_shape;
        let instance = self.heap.alloc_slots(Instance, root, 2, Value::int(0));
        self.heap.pin(instance);
        instance.into()
    }
}

impl Classes {
    /// Makes the builtin classes, still without attributes, and gives each builtin shape its class.
    pub fn new(heap: &mut Heap, shapes: &mut Shapes, names: &mut Names) -> Self {
        let (mut count, object_name) = (0, names.intern("object"));
        let mut maker = ClassMaker { heap, shapes, names, count: &mut count };
        let object = maker.make(object_name, &[], &[], 0);
        let [type_, int, float, none] =
            ["type", "int", "float", "NoneType"].map(|name| maker.with_values(name, object));
        type_.edit_plain().storage = Storage::Class;
        let bool = maker.with_values("bool", int);

        let mut known = vec![object, type_, int, float];
        for &kind in Kind::ALL {
            let class = known.iter().copied().find(|class| *class.qualified_name == *kind.class_name());
            let class = class.unwrap_or_else(|| maker.with_values(kind.class_name(), object));
            known.push(class);
            maker.shapes[ShapeId::of(kind)].class = Some(class);
        }
        for shape in ShapeId::EMPTY_LIST.0..=ShapeId::MIXED_LIST.0 {
            maker.shapes[ShapeId(shape)].class = maker.shapes[ShapeId::LIST].class;
        }

        let mut exceptions = vec![maker.exception_root("BaseException", object)];
        for &(name, base) in EXCEPTIONS {
            exceptions.push(maker.derive(name, exceptions[base as usize]));
        }
        let unsupported = maker.exception_root("Unsupported", object);
        let [not_implemented, ellipsis] = ["NotImplementedType", "ellipsis"].map(|name| maker.singleton(name, object));
        Self { object, type_, int, bool, float, none, unsupported, not_implemented, ellipsis, exceptions, count }
    }

    pub fn exception(&self, exception: Exception) -> Gc<Class> {
        self.exceptions[exception as usize]
    }
}

impl Vm {
    #[inline]
    pub fn class_of(&self, value: Value) -> Gc<Class> {
        match value.header() {
            Some(header) if header.kind == Kind::Class => {
                value.cast::<Class>().and_then(|class| class.metaclass).unwrap_or(self.classes.type_)
            }
            Some(header) => self.shapes[header.shape].class.unwrap_or(self.classes.object),
            None if value.as_small_int().is_some() => self.classes.int,
            None if value.as_small_float().is_some() => self.classes.float,
            None if value.as_bool().is_some() => self.classes.bool,
            None => self.classes.none,
        }
    }

    #[inline]
    pub fn class_of_kind(&self, kind: Kind) -> Gc<Class> {
        self.shapes[ShapeId::of(kind)].class.unwrap_or(self.classes.object)
    }

    /// The name of a value's class, for messages.
    pub fn class_name(&self, value: Value) -> Rc<str> {
        self.name_text(self.class_of(value).name)
    }

    pub fn name_text(&self, name: Name) -> Rc<str> {
        self.names.text(name).clone()
    }

    /// Whether the value's own class derives from this one. Unlike `isinstance`, it asks no metaclass.
    #[inline]
    pub fn is_instance(&self, value: Value, class: Gc<Class>) -> bool {
        self.class_of(value).is_subclass(class)
    }

    /// The builtin value inside an instance of a subclass of a builtin; any other value as it is.
    #[inline]
    pub fn payload(&self, value: Value) -> Value {
        let Some(instance) = value.cast::<Instance>() else { return value };
        match self.shapes[instance.shape()].class {
            Some(class) if matches!(class.storage, Storage::Builtin(_)) && !class.is_builtin => instance.field(0),
            _ => value,
        }
    }

    pub fn not_implemented(&self) -> Value {
        self.classes.not_implemented
    }
}
