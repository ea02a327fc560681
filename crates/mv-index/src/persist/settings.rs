//! Options and calibrations.

use super::{Checked, ensure, parsed};
use crate::storage::manifest::{CalibrationData, OptionsData, RecallData};
use crate::{Calibration, IndexOptions, InsertionOrder, Mode, QuerySource, Recall, Reference};

/// Each choice, with the name that it is stored by.
struct Names<T: 'static>(&'static [(T, &'static str)]);

const MODES: Names<Mode> = Names(&[(Mode::Asymmetric, "asymmetric"), (Mode::Symmetric, "symmetric")]);
const ORDERS: Names<InsertionOrder> =
    Names(&[(InsertionOrder::Shuffled, "shuffled"), (InsertionOrder::DescendingLid, "descending-lid")]);
const SOURCES: Names<QuerySource> = Names(&[(QuerySource::Documents, "documents"), (QuerySource::User, "user")]);
const REFERENCES: Names<Reference> =
    Names(&[(Reference::Exact, "exact"), (Reference::Reranked, "reranked"), (Reference::Simulated, "simulated")]);

impl<T: Copy + PartialEq> Names<T> {
    fn name(&self, choice: T) -> String {
        self.0.iter().find(|(other, _)| *other == choice).expect("every choice has a name").1.to_owned()
    }

    fn choice(&self, name: &str) -> Checked<T> {
        let found = self.0.iter().find(|(_, other)| *other == name);
        found.map(|(choice, _)| *choice).ok_or_else(|| format!("it holds the unknown choice {name:?}"))
    }
}

impl IndexOptions {
    pub(super) fn to_data(&self) -> OptionsData {
        OptionsData {
            dim: self.dim,
            metric: self.metric.to_string(),
            mode: MODES.name(self.mode),
            preset: self.preset.to_string(),
            encoder: self.encoder.map(|encoder| encoder.to_string()),
            target_recall: self.target_recall,
            seed: self.seed,
            insertion_order: ORDERS.name(self.insertion_order),
            accelerated_edges: self.accelerated_edges,
            model: self.model.clone(),
            model_identity: self.model_identity.clone(),
        }
    }

    pub(super) fn from_data(data: &OptionsData) -> Checked<Self> {
        let options = Self {
            dim: data.dim,
            metric: parsed(&data.metric)?,
            mode: MODES.choice(&data.mode)?,
            preset: parsed(&data.preset)?,
            encoder: data.encoder.as_deref().map(parsed).transpose()?,
            target_recall: data.target_recall,
            seed: data.seed,
            insertion_order: ORDERS.choice(&data.insertion_order)?,
            accelerated_edges: data.accelerated_edges,
            model: data.model.clone(),
            model_identity: data.model_identity.clone(),
        };
        options.validate().map_err(|error| error.to_string())?;
        Ok(options)
    }
}

impl Calibration {
    pub(super) fn to_data(&self) -> CalibrationData {
        CalibrationData {
            points: self.points.iter().copied().map(Recall::to_data).collect(),
            source: SOURCES.name(self.source),
            documents: self.documents,
        }
    }

    pub(super) fn from_data(data: &CalibrationData) -> Checked<Self> {
        let is_rising = data.points.is_sorted_by(|a, b| a.k < b.k);
        ensure(is_rising && !data.points.is_empty() && data.documents > 0, "its calibration is unsound")?;
        Ok(Self {
            points: data.points.iter().map(Recall::from_data).collect::<Checked<_>>()?,
            source: SOURCES.choice(&data.source)?,
            documents: data.documents,
        })
    }
}

impl Recall {
    fn to_data(self) -> RecallData {
        let Self { k, ef, recall, interval, queries, reference } = self;
        RecallData { k, ef, recall, interval, queries, reference: REFERENCES.name(reference) }
    }

    fn from_data(data: &RecallData) -> Checked<Self> {
        let RecallData { k, ef, recall, interval, queries, .. } = *data;
        ensure(k > 0 && ef != Some(0) && (0.0..=1.0).contains(&recall), "its measured recall is unsound")?;
        Ok(Self { k, ef, recall, interval, queries, reference: REFERENCES.choice(&data.reference)? })
    }
}
