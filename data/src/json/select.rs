//! Builds only chosen parts of a JSON value. The rest of the text is checked and skipped.

use super::parse::{Parser, after_colon, after_member, name_start, open};
use super::token::{self, Error, next_token};
use crate::key::Key;
use crate::value::{Text, Value};

/// Paths into a value, each of which fills one column.
#[derive(Clone, Debug)]
pub struct Selection(Wanted);

#[derive(Clone, Debug)]
enum Wanted {
    /// The value is this column.
    Whole(usize),
    /// The value is built, and each column is found in it by its keys.
    Built(Vec<(usize, Vec<Key>)>),
    /// Only these fields matter.
    Fields(Vec<(Text, Wanted)>),
    /// This column tells whether the value is not null; the rest is as the other part says.
    Presence(usize, Box<Wanted>),
}

impl Selection {
    pub fn new<'a>(paths: impl IntoIterator<Item = &'a [Key]>) -> Self {
        Selection(Wanted::new(paths.into_iter().enumerate().collect()))
    }
}

impl Wanted {
    fn new(mut paths: Vec<(usize, &[Key])>) -> Self {
        if let Some(place) = paths.iter().position(|(_, keys)| *keys == [Key::Presence]) {
            return Wanted::Presence(paths.remove(place).0, Box::new(Wanted::new(paths)));
        }
        if let [(column, [])] = paths[..] {
            return Wanted::Whole(column);
        }
        let mut fields: Vec<(Text, Vec<_>)> = Vec::new();
        for &(column, keys) in &paths {
            let [Key::Field(name), rest @ ..] = keys else {
                return Wanted::Built(paths.iter().map(|(column, keys)| (*column, keys.to_vec())).collect());
            };
            match fields.iter_mut().find(|(known, _)| known == name) {
                Some((_, below)) => below.push((column, rest)),
                None => fields.push((name.clone(), vec![(column, rest)])),
            }
        }
        Wanted::Fields(fields.into_iter().map(|(name, below)| (name, Wanted::new(below))).collect())
    }

    fn clear(&self, row: &mut [Value]) {
        match self {
            Wanted::Whole(column) => row[*column] = Value::Missing,
            Wanted::Built(paths) => paths.iter().for_each(|(column, _)| row[*column] = Value::Missing),
            Wanted::Presence(column, rest) => {
                row[*column] = Value::Missing;
                rest.clear(row);
            }
            Wanted::Fields(fields) => fields.iter().for_each(|(_, part)| part.clear(row)),
        }
    }
}

impl Parser {
    /// Reads the value that is next from `at` on into `row`, and gives its end. `row` has a missing value
    /// for each path, which stays where the path leads nowhere. Errors do not depend on the selection.
    #[inline]
    pub fn select(
        &mut self,
        text: &str,
        at: usize,
        selection: &Selection,
        row: &mut [Value],
    ) -> Result<usize, Error> {
        self.part(text, at, 0, &selection.0, row).inspect_err(|_| {
            self.items.clear();
            self.fields.clear();
        })
    }

    #[inline(always)]
    fn part(
        &mut self,
        text: &str,
        at: usize,
        depth: usize,
        part: &Wanted,
        row: &mut [Value],
    ) -> Result<usize, Error> {
        match part {
            Wanted::Whole(column) => {
                let end;
                (row[*column], end) = self.value(text, at, depth)?;
                Ok(end)
            }
            Wanted::Built(paths) => {
                let (value, end) = self.value(text, at, depth)?;
                for (column, keys) in paths {
                    row[*column] = keys.iter().fold(&value, |value, key| key.of(value)).clone();
                }
                Ok(end)
            }
            Wanted::Fields(fields) => self.some_fields(text, at, depth, fields, row),
            Wanted::Presence(column, rest) => {
                let is_null = matches!(next_token(text.as_bytes(), at).1, b'n' | b'N');
                row[*column] = if is_null { Value::Missing } else { Value::Bool(true) };
                self.inner_part(text, at, depth, rest, row)
            }
        }
    }

    /// Breaks the recursion, so that `part` can be inlined.
    fn inner_part(
        &mut self,
        text: &str,
        at: usize,
        depth: usize,
        part: &Wanted,
        row: &mut [Value],
    ) -> Result<usize, Error> {
        self.part(text, at, depth, part, row)
    }

    fn some_fields(
        &mut self,
        text: &str,
        at: usize,
        depth: usize,
        wanted: &[(Text, Wanted)],
        row: &mut [Value],
    ) -> Result<usize, Error> {
        let (at, b'{') = next_token(text.as_bytes(), at) else { return self.skip(text, at, depth) };
        let mut next = open(text, at, depth, b'}')?;
        while next.more {
            let (name, end) = token::text(text, name_start(text, next.at)?, &mut self.unescaped)?;
            let at = after_colon(text, end)?;
            let end = match wanted.iter().find(|(field, _)| *field == name) {
                None => self.skip(text, at, depth + 1)?,
                Some((_, part)) => {
                    // A repeated key must leave nothing of its earlier value.
                    if matches!(part, Wanted::Fields(_) | Wanted::Presence(..)) {
                        part.clear(row);
                    }
                    self.part(text, at, depth + 1, part, row)?
                }
            };
            next = after_member(text, end, b'}')?;
        }
        Ok(next.at)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn paths() -> impl Strategy<Value = Vec<Vec<Key>>> {
        let field = "[ab]".prop_map(|name| Key::Field(name.into()));
        let key = prop_oneof![6 => field, 1 => Just(Key::Presence), 1 => (-1_i64..2).prop_map(Key::Index)];
        prop::collection::vec(prop::collection::vec(key, 0..4), 0..3)
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(3000))]

        #[test]
        fn a_selection_is_a_projection(text in crate::json::parse::tests::texts(), paths in paths()) {
            let mut row = vec![Value::Missing; paths.len()];
            let selection = Selection::new(paths.iter().map(Vec::as_slice));
            let selected = Parser::default().select(&text, 0, &selection, &mut row);
            let projected = Parser::default().value(&text, 0, 0).map(|(whole, end)| {
                let parts = paths.iter().map(|keys| keys.iter().fold(&whole, |value, key| key.of(value)));
                (format!("{:?}", parts.collect::<Vec<_>>()), end)
            });
            prop_assert_eq!(selected.map(|end| (format!("{row:?}"), end)), projected);
        }
    }
}
