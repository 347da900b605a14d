//! Turns typed Rust functions into builtins: counting arguments, matching keywords and converting values.
//!
//! A function takes the VM and then [`Parameter`]s, a method's receiver first, and gives any [`Output`]. One that takes
//! [`Args`] instead sees the call as it is.

use dashu_int::IBig;

use super::number::Int;
use crate::heap::{Gc, Object};
use crate::object::{AnySet, Args, Array, ByteArray, Bytes, NativeFunction, Str};
use crate::runtime::{Exception, raise};
use crate::value::Value;
use crate::vm::{PyResult, Raised, Vm};

pub type Table = &'static [(&'static str, NativeFunction)];

/// A [`NativeFunction`]. The last parameters may be given by the listed keywords, and those after `"*"` only so.
macro_rules! native {
    ($name:expr, $function:expr $(, [$($keyword:literal),*])?) => {{
        // Not a closure, which as a pointer would be called through a shim that copies the arguments.
        fn builtin(vm: &mut $crate::vm::Vm, args: $crate::object::Args<'_>) -> $crate::vm::PyResult {
            use $crate::builtins::native::{Native, Signature};
            Native::invoke($function, vm, const { &Signature::new($name, &[$($($keyword),*)?]) }, &args)
        }
        builtin
    }};
}
pub(crate) use native;

/// A [`Table`], from rows of `"name" ["keyword", ...] => function`.
macro_rules! natives {
    ($($name:literal $([$($keyword:literal),*])? => $function:expr,)*) => {
        &[$(($name, $crate::builtins::native::native!($name, $function $(, [$($keyword),*])?)),)*]
    };
}
pub(crate) use natives;

pub struct Signature {
    name: &'static str,
    keywords: &'static [&'static str],
    keyword_only: usize,
}

impl Signature {
    pub const fn new(name: &'static str, keywords: &'static [&'static str]) -> Self {
        let mut star = 0;
        while star < keywords.len() && keywords[star].as_bytes()[0] != b'*' {
            star += 1;
        }
        Self { name, keywords, keyword_only: (keywords.len() - star).saturating_sub(1) }
    }

    fn short_name(&self) -> &'static str {
        self.name.rsplit('.').next().unwrap_or(self.name)
    }

    /// Puts each argument in its parameter's place. The first `required` places must get one.
    #[cold]
    fn bound<const N: usize>(&self, vm: &mut Vm, args: &Args<'_>, required: usize) -> PyResult<[Value; N]> {
        let mut places = [Value::UNDEFINED; N];
        self.bind(vm, args, required, &mut places).map(|()| places)
    }

    #[inline(never)]
    fn bind(&self, vm: &mut Vm, args: &Args<'_>, required: usize, places: &mut [Value]) -> PyResult<()> {
        let (given, most) = (args.positional.len(), places.len() - self.keyword_only);
        if given > most || (given < required && args.keyword_names.is_empty()) {
            return Err(self.miscounted(vm, given, required, most));
        }
        places[..given].copy_from_slice(args.positional);
        let keywords = self.keywords.iter().rev().filter(|keyword| **keyword != "*");
        for (&name, &value) in args.keyword_names.iter().zip(args.keyword_values) {
            let name = vm.name_text(name);
            match places.iter_mut().rev().zip(keywords.clone()).find(|(_, keyword)| ***keyword == *name) {
                Some((place, _)) if place.is_undefined() => *place = value,
                Some(_) => {
                    return raise!(
                        vm,
                        TypeError,
                        "argument for {}() given by name ('{name}') and position",
                        self.short_name()
                    );
                }
                None if self.keywords.is_empty() => {
                    return raise!(vm, TypeError, "{}() takes no keyword arguments", self.name);
                }
                None => {
                    return raise!(
                        vm,
                        TypeError,
                        "{}() got an unexpected keyword argument '{name}'",
                        self.short_name()
                    );
                }
            }
        }
        if places[..required].contains(&Value::UNDEFINED) {
            return Err(self.miscounted(vm, given, required, most));
        }
        Ok(())
    }

    fn miscounted(&self, vm: &mut Vm, given: usize, least: usize, most: usize) -> Raised {
        let owner = self.name.split_once('.').map(|(owner, _)| owner);
        let is_method = owner.is_some_and(|owner| super::modules::native_module(owner).is_none());
        let [given, least, most] = [given, least, most].map(|count| count.saturating_sub(is_method.into()));
        let message = match (least, most) {
            (0, 0) => format!("{}() takes no arguments ({given} given)", self.name),
            (1, 1) => format!("{}() takes exactly one argument ({given} given)", self.name),
            _ => {
                let (bound, count) = if given < least { ("at least ", least) } else { ("at most ", most) };
                let (bound, plural) = (if least == most { "" } else { bound }, if count == 1 { "" } else { "s" });
                format!("{} expected {bound}{count} argument{plural}, got {given}", self.short_name())
            }
        };
        vm.error(Exception::TypeError, &message)
    }

    /// The values of the keywords of a function that takes any number of positional arguments.
    #[inline(always)]
    pub fn keywords_of<const N: usize>(&self, vm: &mut Vm, args: Args<'_>) -> PyResult<[Option<Value>; N]> {
        if args.keyword_names.is_empty() {
            return Ok([None; N]);
        }
        Ok(self.bound(vm, &Args { positional: &[], ..args }, 0)?.map(Value::defined))
    }
}

/// A function that can be called as a builtin. `Parameters` only keeps the implementations apart.
///
/// The arguments are borrowed because copying them would stall on the caller's stores, and double a short call's time.
pub trait Native<Parameters> {
    fn invoke(self, vm: &mut Vm, signature: &Signature, args: &Args<'_>) -> PyResult;
}

impl<F: FnOnce(&mut Vm, Args<'_>) -> PyResult<R>, R: Output> Native<[R; 0]> for F {
    #[inline(always)]
    fn invoke(self, vm: &mut Vm, signature: &Signature, args: &Args<'_>) -> PyResult {
        if signature.keywords.is_empty() {
            let [] = signature.keywords_of(vm, *args)?;
        }
        Ok(self(vm, *args)?.into_value(vm))
    }
}

macro_rules! arities {
    ($($count:literal: $($type:ident $value:ident),*;)*) => {$(
        impl<F: FnOnce(&mut Vm, $($type),*) -> PyResult<R>, R: Output, $($type: Parameter),*> Native<(R, $($type,)*)> for F {
            #[inline(always)]
            fn invoke(self, vm: &mut Vm, signature: &Signature, args: &Args<'_>) -> PyResult {
                let (required, given) = (0 $(+ usize::from(!$type::OPTIONAL))*, args.positional);
                let mut places: [Value; $count] = std::array::from_fn(|index| given.get(index).copied().unwrap_or_default());
                if !args.keyword_names.is_empty() || !(required..=$count - signature.keyword_only).contains(&given.len()) {
                    places = signature.bound(vm, args, required)?;
                }
                let [$($value),*] = places;
                $(let $value = $type::convert(vm, $value)?;)*
                Ok(self(vm, $($value),*)?.into_value(vm))
            }
        }
    )*};
}
arities! {
    0: ;
    1: A a;
    2: A a, B b;
    3: A a, B b, C c;
    4: A a, B b, C c, D d;
    6: A a, B b, C c, D d, E e, G g;
}

/// A type that an argument converts to.
pub trait Parameter: Sized {
    /// Whether the argument may be left out, in which case `convert` gets [`Value::UNDEFINED`].
    const OPTIONAL: bool = false;

    fn convert(vm: &mut Vm, value: Value) -> PyResult<Self>;
}

/// The first argument of a function that takes any number of them, and the others.
pub fn split_receiver<'call, T: Parameter>(vm: &mut Vm, args: Args<'call>) -> PyResult<(T, &'call [Value])> {
    let (&receiver, others) = args.positional.split_first().unwrap_or((&Value::NONE, &[]));
    Ok((T::convert(vm, receiver)?, others))
}

#[cold]
pub fn wrong_type(vm: &mut Vm, wanted: &str, value: Value) -> Raised {
    vm.error(Exception::TypeError, &format!("argument must be {wanted}, not {}", vm.class_name(value)))
}

impl Parameter for Value {
    #[inline]
    fn convert(_: &mut Vm, value: Value) -> PyResult<Self> {
        Ok(value)
    }
}

impl<T: Parameter> Parameter for Option<T> {
    const OPTIONAL: bool = true;

    #[inline]
    fn convert(vm: &mut Vm, value: Value) -> PyResult<Self> {
        value.defined().map(|value| T::convert(vm, value)).transpose()
    }
}

/// An argument for which `None` is the same as leaving it out.
pub struct OrNone<T>(pub Option<T>);

impl<T: Parameter> Parameter for OrNone<T> {
    const OPTIONAL: bool = true;

    #[inline]
    fn convert(vm: &mut Vm, value: Value) -> PyResult<Self> {
        Ok(Self(if value.is_none() { None } else { Parameter::convert(vm, value)? }))
    }
}

impl<T: Object> Parameter for Gc<T> {
    #[inline(always)]
    fn convert(vm: &mut Vm, value: Value) -> PyResult<Self> {
        #[cold]
        fn inside<T: Object>(vm: &mut Vm, value: Value) -> PyResult<Gc<T>> {
            vm.payload(value).cast().ok_or_else(|| wrong_type(vm, T::KIND.class_name(), value))
        }
        value.cast().map_or_else(|| inside(vm, value), Ok)
    }
}

impl Parameter for AnySet {
    #[inline]
    fn convert(vm: &mut Vm, value: Value) -> PyResult<Self> {
        Self::of(vm.payload(value)).ok_or_else(|| wrong_type(vm, "set", value))
    }
}

impl Parameter for &str {
    #[inline]
    fn convert(vm: &mut Vm, value: Value) -> PyResult<Self> {
        Gc::<Str>::convert(vm, value).map(Gc::text)
    }
}

/// The contents of a bytes-like object. They are stale once it changes.
#[inline]
pub fn buffer<'bytes>(value: Value) -> Option<&'bytes [u8]> {
    let bytes = value.cast::<Bytes>().map(Gc::tail);
    bytes
        .or_else(|| Some(&value.cast::<ByteArray>()?.get().bytes))
        .or_else(|| Some(&value.cast::<Array>()?.get().bytes))
}

impl Parameter for &[u8] {
    fn convert(vm: &mut Vm, value: Value) -> PyResult<Self> {
        match buffer(vm.payload(value)) {
            Some(bytes) => Ok(bytes),
            None => raise!(vm, TypeError, "a bytes-like object is required, not '{}'", vm.class_name(value)),
        }
    }
}

impl Parameter for i64 {
    #[inline]
    fn convert(vm: &mut Vm, value: Value) -> PyResult<Self> {
        vm.index(value)
    }
}

impl Parameter for Int {
    #[inline]
    fn convert(vm: &mut Vm, value: Value) -> PyResult<Self> {
        vm.any_index(value)
    }
}

impl Parameter for f64 {
    #[inline]
    fn convert(vm: &mut Vm, value: Value) -> PyResult<Self> {
        vm.real(value)
    }
}

impl Parameter for bool {
    #[inline]
    fn convert(vm: &mut Vm, value: Value) -> PyResult<Self> {
        vm.truth(value)
    }
}

/// A type that a builtin may return.
pub trait Output {
    fn into_value(self, vm: &mut Vm) -> Value;
}

macro_rules! outputs {
    ($($type:ty: |$vm:pat_param, $value:pat_param| $conversion:expr;)*) => {$(
        impl Output for $type {
            #[inline]
            fn into_value(self, vm: &mut Vm) -> Value {
                let ($vm, $value) = (vm, self);
                $conversion
            }
        }
    )*};
}
outputs! {
    Value: |_, value| value;
    (): |_, ()| Value::NONE;
    bool: |_, truth| Value::bool(truth);
    usize: |vm, size| vm.int(size as i64);
    i64: |vm, int| vm.int(int);
    f64: |vm, float| vm.float(float);
    Int: |_, int| int.value();
    IBig: |vm, int| vm.big_int(int);
    &str: |vm, text| vm.string(text);
    String: |vm, text| vm.string(&text);
    Vec<u8>: |vm, bytes| vm.bytes(&bytes);
    AnySet: |_, set| set.value();
}

impl<T> Output for Gc<T> {
    #[inline]
    fn into_value(self, _: &mut Vm) -> Value {
        self.value()
    }
}

impl<A: Output, B: Output> Output for (A, B) {
    #[inline]
    fn into_value(self, vm: &mut Vm) -> Value {
        let items = [self.0.into_value(vm), self.1.into_value(vm)];
        crate::object::Tuple::new(&mut vm.heap, &items).into()
    }
}
