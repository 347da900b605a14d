//! Shapes (hidden classes): which attributes an object has, in which slots, and of what types.
//!
//! An instance's shape is a path in a tree, with one step for each attribute in the order added. Each step carries the
//! type of all values ever stored in that field (Chevalier-Boisvert and Feeley, "Extending Basic Block Versioning with
//! Typed Object Shapes"). Here a field's type widens in place and invalidates code, so that an object's shape does not
//! depend on its values.
//!
//! A shape that no object has ever left is *stable*. Compiled code trusts a stable shape across calls and in the types
//! of fields and variables. There, a shape that is no longer stable stands for any object (or any list).

use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;

use crate::compiler::Assumption;
use crate::heap::{Gc, Object};
use crate::lattice::Type;
use crate::name::Name;
use crate::object::{Class, Kind};
use crate::vm::Vm;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(transparent)]
pub struct ShapeId(pub u32);

impl ShapeId {
    /// In a [`Type`]: any shape. No object has it.
    pub const ANY: Self = Self::of(Kind::Instance);
    /// In a [`Type`]: any of the four shapes of lists. No object has it.
    pub const LIST: Self = Self::of(Kind::List);
    pub const EMPTY_LIST: Self = Self(Kind::ALL.len() as u32);
    pub const INT_LIST: Self = Self(Self::EMPTY_LIST.0 + 1);
    pub const FLOAT_LIST: Self = Self(Self::EMPTY_LIST.0 + 2);
    pub const MIXED_LIST: Self = Self(Self::EMPTY_LIST.0 + 3);

    /// The one shape of all objects of a kind other than instances and lists.
    pub const fn of(kind: Kind) -> Self {
        Self(kind as u32)
    }

    /// The kind of the objects of this shape; `None` for [`ShapeId::ANY`].
    pub fn kind(self) -> Option<Kind> {
        match self {
            Self::ANY => None,
            _ if self.is_list() => Some(Kind::List),
            _ => Some(Kind::ALL.get(self.0 as usize).copied().unwrap_or(Kind::Instance)),
        }
    }

    pub fn is_list(self) -> bool {
        self == Self::LIST || (Self::EMPTY_LIST.0..=Self::MIXED_LIST.0).contains(&self.0)
    }

    #[inline]
    pub fn is(self, other: Self) -> bool {
        self == other || other == Self::ANY || (other == Self::LIST && self.is_list())
    }

    pub fn join(self, other: Self) -> Self {
        if self == other {
            self
        } else if self.is_list() && other.is_list() {
            Self::LIST
        } else {
            Self::ANY
        }
    }

    /// What stays true of an object of this shape when it changes shape.
    pub fn family(self) -> Self {
        if self.is_list() { Self::LIST } else { Self::ANY }
    }
}

pub struct Shape {
    /// The class of the objects. Class objects share one shape, so theirs is in [`Class::metaclass`].
    pub class: Option<Gc<Class>>,
    /// The number of fields. The last is the one that this shape added.
    pub len: u16,
    /// The number of fields that fit inside an instance.
    pub capacity: u16,
    /// The attributes are in a dict, not in fields. Compiled code leaves such objects to the runtime, and their
    /// `capacity` says nothing.
    pub dictionary: bool,
    pub stable: bool,
    /// The shape without the last field, and that field's name.
    pub step: Option<(ShapeId, Name)>,
    /// Every value that the last field has held, in this shape or a descendant.
    pub field_type: Type,
}

/// Where an attribute lives.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Field {
    /// The shape that added it, which holds its type.
    pub owner: ShapeId,
    pub index: u16,
}

/// All shapes. They are never freed, and pin their classes.
pub struct Shapes {
    shapes: Vec<Shape>,
    transitions: FxHashMap<(ShapeId, Name), ShapeId>,
}

impl Default for Shapes {
    fn default() -> Self {
        let mut shapes = Self { shapes: Vec::new(), transitions: FxHashMap::default() };
        for _ in 0..=ShapeId::MIXED_LIST.0 {
            shapes.add_root(None, 0);
        }
        shapes
    }
}

impl Shapes {
    /// A shape with no fields. The caller pins the class.
    pub fn add_root(&mut self, class: Option<Gc<Class>>, capacity: u16) -> ShapeId {
        self.add(Shape {
            class,
            len: 0,
            capacity,
            dictionary: false,
            stable: true,
            step: None,
            field_type: Type::EMPTY,
        })
    }

    fn add(&mut self, shape: Shape) -> ShapeId {
        self.shapes.push(shape);
        ShapeId(self.shapes.len() as u32 - 1)
    }

    /// The fields, from the last added to the first.
    pub fn fields(&self, mut shape: ShapeId) -> impl Iterator<Item = (Name, Field)> {
        std::iter::from_fn(move || {
            let (parent, name) = self[shape].step?;
            let owner = std::mem::replace(&mut shape, parent);
            Some((name, Field { owner, index: self[parent].len }))
        })
    }

    pub fn find(&self, shape: ShapeId, name: Name) -> Option<Field> {
        self.fields(shape).find(|(other, _)| *other == name).map(|(_, field)| field)
    }

    /// The field that an object gains with a new attribute. Its owner is the object's next shape.
    pub fn extend(&mut self, shape: ShapeId, name: Name) -> Field {
        let parent = &self[shape];
        let index = parent.len;
        let owner = self.transitions.get(&(shape, name)).copied().unwrap_or_else(|| {
            let step = Some((shape, name));
            let child = self.add(Shape { len: index + 1, stable: true, step, field_type: Type::EMPTY, ..self[shape] });
            self.transitions.insert((shape, name), child);
            child
        });
        Field { owner, index }
    }

    /// What can be trusted of a type that was recorded earlier.
    #[inline]
    pub fn trusted(&self, recorded: Type) -> Type {
        if self[recorded.shape()].stable { recorded } else { recorded.with_shape(recorded.shape().family()) }
    }

    /// The type of a place once it has held a value of another type, or `None` if its type already covers that.
    #[inline]
    pub fn widened(&self, place: Type, stored: Type) -> Option<Type> {
        (!stored.is(place) && !stored.is(self.trusted(place))).then(|| self.trusted(place).widen(self.trusted(stored)))
    }
}

impl Index<ShapeId> for Shapes {
    type Output = Shape;

    #[inline]
    fn index(&self, id: ShapeId) -> &Shape {
        &self.shapes[id.0 as usize]
    }
}

impl IndexMut<ShapeId> for Shapes {
    fn index_mut(&mut self, id: ShapeId) -> &mut Shape {
        &mut self.shapes[id.0 as usize]
    }
}

impl Vm {
    /// Moves an object to another shape, dropping code that counted on no object leaving the old one.
    #[inline]
    pub fn reshape<T: Object>(&mut self, object: Gc<T>, shape: ShapeId) {
        if object.shape() != shape {
            self.destabilise(object.shape());
            object.set_shape(shape);
        }
    }

    #[inline]
    pub fn destabilise(&mut self, shape: ShapeId) {
        if std::mem::replace(&mut self.shapes[shape].stable, false) {
            self.invalidate(Assumption::StableShape(shape));
        }
    }

    /// Records that a field is about to hold a value of this type.
    #[inline]
    pub fn widen_field(&mut self, field: Field, stored: Type) {
        if let Some(wider) = self.shapes.widened(self.shapes[field.owner].field_type, stored) {
            self.shapes[field.owner].field_type = wider;
            self.invalidate(Assumption::FieldType(field.owner));
        }
    }
}
