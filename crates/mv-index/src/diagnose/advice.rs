//! From measurements to what a user can do about them.

use super::Diagnosis;
use crate::{Info, QuerySource};

pub(super) fn advise(found: &Diagnosis, info: &Info) -> Vec<String> {
    let mut advice = Vec::new();
    if found.reachable_nodes < found.graph_nodes {
        let lost = found.graph_nodes - found.reachable_nodes;
        advice.push(format!(
            "No walk reaches {lost} nodes of the graph. Run check for damage, then compact to rebuild it."
        ));
    }
    if found.duplicates * 100 > found.compared_documents {
        advice.push(format!(
            "{} documents are copies of others. They take space and crowd the results, so delete them.",
            found.duplicates
        ));
    }
    if info.deleted * 10 > info.documents {
        advice
            .push(format!("{} deleted or replaced documents still take space. Run compact to free it.", info.deleted));
    }
    if found.intrinsic_dim * 2 <= found.dim && found.sampled_vectors > 4 * found.intrinsic_dim.max(25) {
        advice.push(format!(
            "{} of the {} dimensions hold 99% of the variance. Projecting documents and queries onto fewer would make \
             the index smaller and faster; measure the ranking afterwards.",
            found.intrinsic_dim, found.dim
        ));
    }
    let Some(calibration) = &info.calibration else { return advice };
    let target = info.options.recall_to_keep();
    if let Some(point) = calibration.points.iter().find(|point| point.interval.1 < target) {
        advice.push(format!(
            "Recall@{} is {:.3}, below the target of {target}. Build the index again from the original vectors, with \
             the preset precise or a wider encoder.",
            point.k, point.recall
        ));
    }
    if calibration.points.first().is_some_and(|point| point.ef.is_none()) {
        advice.push(
            "Default searches score every document: the index is too small, or its neighbours too alike, for a \
             shortcut to keep the target recall. If that is too slow, tune to a lower target."
                .into(),
        );
    } else if calibration.source == QuerySource::Documents {
        advice.push(
            "The default effort was chosen on queries made from the documents. Run tune with a few hundred real \
             queries: it may find a faster setting, or show that yours need more."
                .into(),
        );
    }
    advice
}
