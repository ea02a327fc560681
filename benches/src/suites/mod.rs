//! One file for each suite.

mod ablations;
mod backend;
mod cold;
mod encoders;
mod peak;
mod recall;
mod scaling;
mod server;
mod shapes;
mod store;

use crate::bench::Bench;

type Part = fn(&Bench) -> anyhow::Result<()>;

/// In the order that they run. Memory comes first, before other parts have grown the heap.
pub const PARTS: [(&str, Part); 26] = [
    ("store/memory", store::memory),
    ("store/open", store::open),
    ("store/cold", cold::first_search),
    ("store/changes", store::changes),
    ("store/filters", store::filters),
    ("store/growth", store::growth),
    ("store/live", store::live),
    ("backend/filters", backend::by_filter),
    ("backend/pages", backend::groups_and_pages),
    ("backend/similar", backend::similar),
    ("encoders", encoders::by_mode),
    ("ablations/strategies", ablations::strategies),
    ("ablations/builds", ablations::builds),
    ("ablations/consistency", ablations::consistency),
    ("recall/presets", recall::presets),
    ("recall/generated", recall::generated),
    ("recall/orders", recall::orders),
    ("shapes", shapes::against_exact),
    ("scaling/documents", scaling::documents),
    ("scaling/build", scaling::build),
    ("scaling/batch", scaling::batch),
    ("server/overhead", server::overhead),
    ("server/overload", server::overload),
    ("server/writes", server::writes),
    ("server/recall", server::recall),
    ("peak", peak::int8_maxsim),
];
