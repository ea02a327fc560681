//! Taking staged documents into a draft, with as much upkeep as is in proportion to them.

use super::draft::Draft;
use super::entry::{Entry, probe_vectors, size_of};
use super::policy::{self, Duty, Goal, Scope, Size, Step};
use super::staging::Staged;
use super::steps::{Outcome, Rewritten, Routing, Site, Trained, train_codec};
use crate::Result;
use crate::calibrate::Originals;
use crate::snapshot::{Part, Snapshot};
use crate::storage::lock::Role;

/// How the current codec suits raw documents.
#[derive(Clone, Copy, PartialEq)]
enum Fit {
    Good,
    /// They stay raw until there are enough of them to train another.
    Poor,
}

impl Draft {
    /// Encodes staged documents in the middle of a long write, and leaves routing them to its end.
    pub(crate) fn set_aside(&mut self, staged: &Staged) -> Result<()> {
        let known = self.snapshot.clone();
        let mut entries = staged.entries(&known);
        let mut fit = self.judge(&entries);
        if fit == Fit::Poor && !size_of(&entries).stays_raw() {
            if let Some(codec) = train_codec(&self.site(&known), &entries)? {
                self.snapshot.state.current_codec = Some(self.add_codec(codec)?);
            }
            fit = Fit::Good;
        }
        self.choose_codecs(&mut entries, fit)?;
        self.rewrite(entries, &[], Routing::Later)
    }

    /// Brings the draft to a state that can be committed, and says who is to do the upkeep that is then due.
    pub(crate) fn finish(&mut self, staged: &Staged, goal: Goal) -> Result<Duty> {
        self.drop_empty_parts();
        let duty = self.take_in(staged, goal)?;
        let originals = staged.originals();
        while let Some(step) = self.own_step(duty, goal) {
            // What the last step replaced makes room for this one.
            self.sweep();
            self.run(&step, &originals)?;
        }
        Ok(duty)
    }

    fn take_in(&mut self, staged: &Staged, goal: Goal) -> Result<Duty> {
        let known = self.snapshot.clone();
        let mut entries = staged.entries(&known);
        let staged_size = size_of(&entries);
        let added = self.set_aside_parts().map(|at| Size::of(&known.parts[at])).fold(staged_size, Size::plus);
        let total = staged_size.plus(Size::of_all(&known));
        let duty = policy::duty(&self.base, added);
        if entries.is_empty() {
            return Ok(duty);
        }
        let mut fit = self.judge(&entries);
        // Training here sees the new documents raw, and spares routing them twice.
        if duty != Duty::Background && policy::needs_training(&self.snapshot, total, goal) {
            let before = self.snapshot.clone();
            Trained::prepare(&self.site(&before), &entries)?.install(&before, self)?;
            fit = Fit::Good;
        }
        self.choose_codecs(&mut entries, fit)?;
        let group = match duty {
            Duty::Commit => policy::next_group(&self.snapshot, staged_size, goal, &Scope::All),
            _ if added.documents > staged_size.documents => {
                policy::fitting(&known.parts, staged_size, self.set_aside_parts())
            }
            _ => policy::quick_group(&self.snapshot, staged_size),
        };
        self.rewrite(entries, &group, Routing::Now)?;
        Ok(duty)
    }

    /// The places of the parts that this write made and has not routed.
    fn set_aside_parts(&self) -> impl Iterator<Item = usize> {
        let is_set_aside = |part: &&Part| {
            part.segment.summary.router.is_none()
                && self.base.parts.iter().all(|old| old.segment.file != part.segment.file)
        };
        self.snapshot.parts.iter().enumerate().filter(move |(_, part)| is_set_aside(part)).map(|(at, _)| at)
    }

    /// The next step that is part of this commit.
    fn own_step(&self, duty: Duty, goal: Goal) -> Option<Step> {
        let snapshot = &self.snapshot;
        if snapshot.parts.is_empty() {
            return None;
        }
        if duty == Duty::Commit {
            return policy::next_step(snapshot, goal, &Scope::All);
        }
        let can_route =
            snapshot.router().is_some_and(|router| !router.routes_points || snapshot.vectors() == snapshot.documents());
        let group = policy::fitting(&snapshot.parts, Size::default(), self.set_aside_parts());
        (can_route && !group.is_empty()).then_some(Step::Rewrite(group))
    }

    /// Judges new documents against the current codec and router, and notes how far they make the corpus drift.
    fn judge(&mut self, entries: &[Entry]) -> Fit {
        let Some(probes) = probe_vectors(entries) else { return Fit::Good };
        let fit = if self.snapshot.codec().is_some_and(|codec| codec.fits(&probes)) { Fit::Good } else { Fit::Poor };
        if let Some(router) = self.snapshot.router() {
            let misfit = if fit == Fit::Good { router.misfit(&probes) } else { 1.0 };
            let vectors = size_of(entries.iter().filter(|entry| entry.is_raw())).vectors;
            let total = &mut self.snapshot.state.upkeep.misfit_vectors;
            *total = (*total + f64::from(misfit) * vectors as f64).max(0.0);
        }
        fit
    }

    /// Says whether a commit's documents are to be encoded. Those with close rivals get wider codes as they are.
    fn choose_codecs(&mut self, entries: &mut [Entry], fit: Fit) -> Result<()> {
        self.add_wider_codecs()?;
        let codec = self.snapshot.state.current_codec.filter(|_| fit == Fit::Good);
        entries.iter_mut().for_each(|entry| entry.encode_with = codec);
        Ok(())
    }

    fn site<'a>(&'a self, snapshot: &'a Snapshot) -> Site<'a> {
        Site { folder: &self.folder, role: Role::Writer, snapshot, progress: &self.progress }
    }

    fn rewrite(&mut self, entries: Vec<Entry>, parts: &[usize], routing: Routing) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        let before = self.snapshot.clone();
        Rewritten::prepare(&self.site(&before), entries, parts, routing)?.install(&before, self)
    }

    pub(crate) fn run(&mut self, step: &Step, originals: &Originals) -> Result<()> {
        let before = self.snapshot.clone();
        Outcome::prepare(step, &self.site(&before), originals)?.install(&before, self)
    }
}
