//! Brings the columns of all files of a read together by name, and gives each its one type.

use std::collections::{BTreeSet, HashMap};

use freshet_plan::source::{InputFile, Settled};
use freshet_plan::types::FieldType;
use freshet_plan::{RunError, Text};

use super::Settling;
use super::offers::Offer;
use crate::read::columns::folders;
use crate::read::columns::kind::{Kind, Setting};
use crate::read::columns::marks::Marks;
use crate::read::columns::terms::{Column, Place, Terms};
use crate::read::names;

/// One column of the whole read.
pub struct Joint {
    pub name: Text,
    pub marks: Marks,
    /// For each file, where it has the column, and its type there if the format has types.
    pub places: Vec<Option<(Place, Option<FieldType>)>>,
}

pub struct Agreement<'a> {
    pub settling: &'a Settling<'a>,
    pub offers: Vec<Offer>,
    /// In the order of the first file, and then those that each later file adds.
    pub columns: Vec<Joint>,
    /// Those that the script names.
    pub named: BTreeSet<Text>,
    is_guess: bool,
}

impl<'a> Agreement<'a> {
    pub fn of(
        settling: &'a Settling,
        files: &[InputFile],
        offers: Vec<Offer>,
        is_guess: bool,
    ) -> Result<Self, RunError> {
        let named = settling.reading.expected_names();
        let (mut columns, mut numbers, mut known) = (Vec::<Joint>::new(), HashMap::new(), named.clone());
        for (file, (input, offer)) in files.iter().zip(&offers).enumerate() {
            let own = offer
                .columns
                .iter()
                .map(|it| (Text::from(it.name.as_str()), (it.marks, Place::Field(it.field), it.ty.clone())));
            let is_new =
                |name: &Text| offer.columns.iter().all(|own| names::folded(&own.name) != names::folded(name));
            let of_folders = folders::of(&input.path).into_iter().filter(|(name, _)| is_new(name));
            let of_folders =
                of_folders.map(|(name, text)| (name, (Marks::of(&text, None), Place::Fixed(text), None)));
            let (mut names, facts): (Vec<_>, Vec<_>) = own.chain(of_folders).unzip();
            names::respell(&mut names, &known);
            for (name, (marks, place, ty)) in names.into_iter().zip(facts) {
                let number = *numbers.entry(name.clone()).or_insert_with(|| {
                    known.insert(name.clone());
                    columns.push(Joint { name, marks: Marks::NONE, places: vec![None; files.len()] });
                    columns.len() - 1
                });
                columns[number].marks |= marks;
                columns[number].places[file] = Some((place, ty));
            }
        }
        let agreement = Agreement { settling, offers, columns, named, is_guess };
        agreement.refuse_lacking_files(files)?;
        agreement.refuse_shadowed_columns()?;
        Ok(agreement)
    }

    /// Whether the result can depend on the column. That follows from the script as it was written, so that the
    /// optimiser has no say in which files are refused.
    pub fn is_used(&self, column: &Joint) -> bool {
        self.settling.reading.is_copied() || self.named.contains(&column.name)
    }

    /// Gives each file its terms. None if the columns are a guess that could not be checked row by row.
    pub fn conclude(self, files: &mut [InputFile]) -> Result<Option<Settled>, RunError> {
        let (reading, options) = (self.settling.reading, self.settling.reading.table());
        let setting = Setting {
            given: options.and_then(|options| options.decimal),
            neighbours: self
                .columns
                .iter()
                .fold(Marks::NONE, |all, column| all | Setting::lesson(column.marks)),
            is_comma_separated: options.is_none()
                || self.offers.iter().all(|it| it.is_comma_separated || it.columns.is_empty()),
            is_alone: options.is_some() && self.columns.len() == 1,
        };
        let (mut record, mut typed) = (Vec::new(), Vec::new());
        for column in &self.columns {
            let declared = options.and_then(|options| options.declared(&column.name));
            let is_needed = self.is_used(column) || reading.reads(&column.name);
            let kind = Kind::decide(column.marks, declared, setting);
            let tolerance = kind.ok().and_then(|kind| kind.tolerance(column.marks, declared.is_some()));
            if self.is_guess && is_needed && tolerance.is_none() {
                return Ok(None);
            }
            let kind = match kind {
                Err(doubt) if self.is_used(column) => return Err(self.doubt(files, column, doubt)),
                // JSON spells a date as text, and so does the name of its folder.
                Ok(Kind::Date(_)) if reading.is_json() => Kind::Text,
                kind => kind.unwrap_or(Kind::Text),
            };
            if kind == Kind::Text && declared.is_none() && options.is_some_and(|it| !it.is_untyped) {
                self.refuse_misuse_of_text(files, column)?;
            }
            record.push((
                column.name.clone(),
                self.field_type(files, column, kind.field_type(column.marks, declared))?,
            ));
            typed.extend(
                is_needed.then(|| (column, kind, tolerance.filter(|_| self.is_guess).unwrap_or_default())),
            );
        }
        for (number, (file, offer)) in files.iter_mut().zip(&self.offers).enumerate() {
            let column = |&(joint, kind, tolerance): &(&Joint, Kind, Marks)| {
                let absent = (!reading.is_json()).then(|| Place::Fixed(String::new()));
                let place = joint.places[number].clone().map(|(place, _)| place).or(absent)?;
                Some(Column { name: joint.name.to_string(), place, kind, tolerance })
            };
            let (end, note) = offer.end.clone().unzip();
            let (columns, notes) =
                (typed.iter().filter_map(column).collect(), Vec::from_iter(note.flatten()));
            Terms { columns, end, is_all_quoted: offer.is_all_quoted, is_guess: self.is_guess, notes }
                .attach_to(file);
        }
        Ok(Some(Settled { record: FieldType::Record(record), is_guess: self.is_guess }))
    }

    /// The type that holds both the column's values from text, and those from each file that has types.
    fn field_type(
        &self,
        files: &[InputFile],
        column: &Joint,
        of_text: FieldType,
    ) -> Result<FieldType, RunError> {
        let (mut all, mut first) = (of_text, None);
        for (file, ty) in files
            .iter()
            .zip(&column.places)
            .filter_map(|(file, place)| Some((file, place.as_ref()?.1.as_ref()?)))
        {
            let first = *first.get_or_insert(file);
            all = all.or(ty);
            if all == FieldType::Mixed && *ty != FieldType::Mixed && self.is_used(column) {
                let (path, name, first) = (file.path.display(), column.name.as_str(), first.path.display());
                return Err(RunError::new(format!(
                    "{path}: the column `{name}` has another type here than in {first}; read these files apart, and cast it"
                )));
            }
        }
        Ok(all)
    }
}
