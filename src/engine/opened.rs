//! For a watch: the files that user code has opened, which become known only as it runs.

use freshet_plan::Fingerprint;
use freshet_plan::footprint::Findings;

#[derive(Default)]
pub struct OpenedFiles {
    findings: Findings,
    /// Of the files when the findings were taken over.
    stamp: Fingerprint,
    /// Whether a file had changed by then already.
    is_behind: bool,
    was_behind: bool,
}

impl OpenedFiles {
    /// Takes over what the code has found, once it has run.
    pub fn follow(&mut self, all: impl IntoIterator<Item = Findings>) {
        self.findings = Findings::default();
        all.into_iter().for_each(|findings| self.findings.add(&findings));
        self.stamp = self.findings.present_stamp();
        self.was_behind = std::mem::replace(&mut self.is_behind, self.findings.are_outdated());
    }

    /// A change while the code ran counts only once in a row, or code that writes what it reads would run for ever.
    pub fn have_changed(&self) -> bool {
        (self.is_behind && !self.was_behind) || self.findings.present_stamp() != self.stamp
    }
}
