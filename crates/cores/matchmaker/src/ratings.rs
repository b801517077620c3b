//! What each mode has learnt from its results, and the seasons.

use std::collections::{BTreeMap, BTreeSet};

use muster_rating::ModeModel;
use muster_records::{Change, Seasons};
use muster_types::ModeName;

pub(crate) struct Ratings {
    pub(crate) seasons: Seasons,
    models: BTreeMap<ModeName, ModeModel>,
    /// These modes have learnt something since they were last stored.
    unsaved: BTreeSet<ModeName>,
}

impl Ratings {
    pub(crate) fn new(models: BTreeMap<ModeName, ModeModel>) -> Self {
        Self { seasons: Seasons::default(), models, unsaved: BTreeSet::new() }
    }

    pub(crate) fn model(&self, mode: &ModeName) -> Option<&ModeModel> {
        self.models.get(mode)
    }

    pub(crate) fn model_mut(&mut self, mode: &ModeName) -> &mut ModeModel {
        self.unsaved.insert(mode.clone());
        self.models.entry(mode.clone()).or_default()
    }

    /// A model is large, and little is lost with its last few seconds, so this is called only now and then.
    pub(crate) fn take_changes(&mut self) -> Vec<Change> {
        let unsaved = std::mem::take(&mut self.unsaved);
        unsaved
            .into_iter()
            .map(|mode| Change::PutModel(mode.clone(), self.models[&mode].clone().into()))
            .collect()
    }
}
