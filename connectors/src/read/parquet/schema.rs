//! The schema of a Parquet file, as a tree that knows the levels at which each of its parts is there.

use std::ops::Range;

use freshet_plan::Text;
use freshet_plan::limits::max_nesting;
use freshet_plan::source::FieldType;
use parquet::basic::{ConvertedType, Repetition};
use parquet::schema::types::Type;

use super::values::Meaning;

pub struct Field {
    pub name: Text,
    /// The definition level from which it is not null.
    pub present: i16,
    /// Its columns in the file.
    pub leaves: Range<usize>,
    pub shape: Shape,
}

pub enum Shape {
    Leaf(Meaning),
    Record(Vec<Field>),
    /// It has an element from the next definition level on, and one more wherever this level repeats.
    List {
        element: Box<Field>,
        repeats: i16,
        is_map: bool,
    },
}

#[derive(Clone, Copy, Default)]
struct Levels {
    definition: i16,
    repetition: i16,
    depth: usize,
}

impl Levels {
    fn repeated(self) -> Levels {
        Levels { definition: self.definition + 1, repetition: self.repetition + 1, ..self }
    }
}

/// The fields of a record, and what each column of the file means.
pub fn fields(root: &Type) -> Result<(Vec<Field>, Vec<Meaning>), String> {
    let mut leaves = Vec::new();
    let fields = root.get_fields().iter().map(|it| field(it, Levels::default(), &mut leaves));
    Ok((fields.collect::<Result<_, _>>()?, leaves))
}

fn field(ty: &Type, above: Levels, leaves: &mut Vec<Meaning>) -> Result<Field, String> {
    let above = Levels { depth: above.depth + 1, ..above };
    if above.depth > max_nesting() {
        return Err(format!("its fields nest more than {} deep (--max-nesting)", max_nesting()));
    }
    if is_repeated(ty) {
        return Ok(list(ty, above, value(ty, above.repeated(), leaves)?, false));
    }
    value(ty, Levels { definition: above.definition + i16::from(ty.is_optional()), ..above }, leaves)
}

fn is_repeated(ty: &Type) -> bool {
    ty.get_basic_info().has_repetition() && ty.get_basic_info().repetition() == Repetition::REPEATED
}

fn list(ty: &Type, levels: Levels, element: Field, is_map: bool) -> Field {
    let (leaves, repeats) = (element.leaves.clone(), levels.repetition + 1);
    let shape = Shape::List { element: Box::new(element), repeats, is_map };
    Field { name: ty.name().into(), present: levels.definition, leaves, shape }
}

/// One value of the type, whatever its own repetition is.
fn value(ty: &Type, levels: Levels, leaves: &mut Vec<Meaning>) -> Result<Field, String> {
    let first = leaves.len();
    let shape = match (ty.get_basic_info().converted_type(), ty) {
        (_, Type::PrimitiveType { .. }) => {
            leaves.push(Meaning::of(ty));
            Shape::Leaf(leaves[first])
        }
        (ConvertedType::LIST, Type::GroupType { fields, .. })
            if let [inner] = &fields[..]
                && is_repeated(inner) =>
        {
            // Older writers left out the level between a list and its element.
            let is_element = inner.is_primitive()
                || inner.get_fields().len() != 1
                || is_repeated(&inner.get_fields()[0])
                || inner.name() == "array"
                || inner.name() == format!("{}_tuple", ty.name());
            let element = match is_element {
                true => value(inner, Levels { depth: levels.depth + 1, ..levels.repeated() }, leaves)?,
                false => field(&inner.get_fields()[0], levels.repeated(), leaves)?,
            };
            return Ok(list(ty, levels, element, false));
        }
        (ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE, Type::GroupType { fields, .. })
            if let [entry] = &fields[..]
                && is_repeated(entry)
                && entry.is_group()
                && entry.get_fields().len() == 2 =>
        {
            return Ok(list(ty, levels, value(entry, levels.repeated(), leaves)?, true));
        }
        (_, Type::GroupType { fields, .. }) => {
            Shape::Record(fields.iter().map(|it| field(it, levels, leaves)).collect::<Result<_, _>>()?)
        }
    };
    if leaves.len() == first {
        return Err(format!("its group `{}` has no fields", ty.name()));
    }
    Ok(Field { name: ty.name().into(), present: levels.definition, leaves: first..leaves.len(), shape })
}

impl Field {
    pub fn ty(&self) -> FieldType {
        match &self.shape {
            Shape::Leaf(meaning) => meaning.ty(),
            Shape::Record(fields) => {
                FieldType::Record(fields.iter().map(|it| (it.name.clone(), it.ty())).collect())
            }
            Shape::List { element, is_map, .. } => match &element.shape {
                Shape::Record(entry) if *is_map => FieldType::Map(Box::new(entry[1].ty())),
                _ => FieldType::List(Box::new(element.ty())),
            },
        }
    }
}
