//! Parses groups: triples, and the `OPTIONAL`, `UNION`, `MINUS` and `FILTER EXISTS` between them.

use super::{Parsed, PatternParser};
use crate::pattern::tokens::Kind;
use crate::pattern::{Element, Group};

impl PatternParser<'_> {
    /// Parses up to a closing brace or the end.
    pub(super) fn group(&mut self) -> Parsed<Group> {
        let (mut elements, mut tests) = (Vec::new(), Vec::new());
        let outer = std::mem::take(&mut self.block);
        while self.peek().kind != Kind::End && !self.peek().is("}") {
            // A test holds of the whole group, wherever it stands, and so does not end a block of triples.
            if self.take("FILTER") {
                tests.push(self.test()?);
            } else if self.is_at_group() {
                elements.extend(self.end_block());
                elements.push(self.element()?);
            } else {
                self.triples()?;
                if !self.is_after_triples() {
                    return Err(self.expected("`.`, `;` or `,`"));
                }
            }
            self.take(".");
        }
        elements.extend(self.end_block());
        self.block = outer;
        Ok(Group { elements, tests })
    }

    fn is_at_group(&self) -> bool {
        ["{", "OPTIONAL", "MINUS"].iter().any(|word| self.peek().is(word))
    }

    pub(super) fn is_after_triples(&self) -> bool {
        self.is_at_group() || [".", "}", "", "FILTER"].iter().any(|word| self.peek().is(word))
    }

    fn end_block(&mut self) -> Option<Element> {
        let mut block = std::mem::take(&mut self.block);
        block.patterns.sort();
        block.patterns.dedup();
        (block.patterns.len() + block.paths.len() > 0).then_some(Element::Block(block))
    }

    fn element(&mut self) -> Parsed<Element> {
        if self.take("OPTIONAL") {
            return self.braced().map(Element::Optional);
        }
        if self.take("MINUS") {
            return self.unseen().map(Element::Minus);
        }
        let mut branches = vec![self.braced()?];
        while self.take("UNION") {
            branches.push(self.braced()?);
        }
        Ok(Element::Union(branches))
    }

    /// Gives whether the group must have a solution, and the group.
    fn test(&mut self) -> Parsed<(bool, Group)> {
        let is_enclosed = self.take("(");
        let must_exist = !self.take("NOT");
        if !self.take("EXISTS") {
            let fault = self.expected("`EXISTS` or `NOT EXISTS`");
            return Err(fault.with_help("a pattern has no expressions; filter its result instead"));
        }
        let group = self.unseen()?;
        if is_enclosed && !self.take(")") { Err(self.expected("`)`")) } else { Ok((must_exist, group)) }
    }

    /// A group whose own variables give no field.
    fn unseen(&mut self) -> Parsed<Group> {
        let (seen, group) = (self.variables.len(), self.braced());
        self.variables.truncate(seen);
        group
    }

    fn braced(&mut self) -> Parsed<Group> {
        self.count_part()?;
        if !self.take("{") {
            return Err(self.expected("`{`"));
        }
        let group = self.group()?;
        if self.take("}") { Ok(group) } else { Err(self.expected("`}`")) }
    }
}
