//! The constants that were fitted to data. `cargo xtask refit` fits them again, on any folder of vectors.
//!
//! The proportions decide only how quick a search is: where they suit the data badly, its judge makes it go on.

use super::search::DOUBT;

/// What a constant is fitted to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aim {
    /// The least time at equal recall.
    Speed,
    /// The judge's expected misses being the real ones.
    Truth,
}

macro_rules! fitted {
    ($($aim:ident { $($(#[$doc:meta])+ $name:ident = $value:literal,)+ })+) => {
        /// One value for each fitted constant. It is no part of the stable interface.
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub struct Fitted {
            $($($(#[$doc])+ pub(crate) $name: f32,)+)+
            /// A search goes on if it expects to have missed this many times its tolerance.
            pub(crate) doubt: f32,
        }

        impl Fitted {
            /// The values that searches use.
            pub const USUAL: Self = Self { $($($name: $value,)+)+ doubt: DOUBT };

            /// The same, with which every search settles after its first round.
            pub const ONE_ROUND: Self = Self { doubt: f32::INFINITY, ..Self::USUAL };

            /// Each constant, with its name.
            pub fn named(&mut self) -> Vec<(&'static str, Aim, &mut f32)> {
                vec![$($((stringify!($name), Aim::$aim, &mut self.$name),)+)+]
            }
        }
    };
}

fitted! {
    Speed {
        /// Cells that each query vector opens at the usual effort.
        cells = 9.0,
        /// Lists of the navigation table that each query vector reads at the usual effort.
        probes = 19.0,
        /// Cells and lists grow with this power of the effort.
        breadth_power = 0.6,
        /// They also grow with this power of how selective a filter is, since the best of a few match less closely.
        filter_power = 0.17,
        /// Documents that enter through the navigation table, for each on the shortlist.
        entries = 3.3,
        /// Documents on the shortlist, for each unit of effort.
        shortlist = 2.3,
        /// The fewest documents that are refined beyond k, for each unit of effort.
        refined = 0.25,
        /// How many usual errors of a centroid's score below a lane's best a vector is still picked.
        pick_margin = 0.9,
        /// That margin grows with this power of the effort, over the tolerance.
        pick_power = 0.4,
        /// The share of a query's energy that merging its vectors may lose.
        merge_budget = 0.1,
        /// Cells and the margin grow with this power of the share of a block's lanes that a short query leaves idle.
        idle_power = 1.0,
        /// The first round's effort falls with this power of the query's closeness to the cells.
        start_power = 2.3,

        /// Refining stops at a lone candidate that is so many deviations short of the k-th best, at the usual tolerance.
        refine_deviations = 1.9,
        /// A candidate's chance falls e-fold with so many more.
        refine_tail = 0.5,
        /// Fewer lanes average less of the errors out, so that tail grows with this power of the idle ones.
        idle_tail_power = 0.25,
        /// The deviations at which full scoring stops.
        final_deviations = 3.2,
        /// A vector that was not picked is a rare but large error, so this tail is long.
        final_tail = 0.6,
        /// The same for single vectors.
        point_deviations = 1.5,
        /// Their errors are nearly Gaussian.
        point_tail = 0.4,
        /// The chance at which a stage stops falls with this power of the effort,
        effort_power = 0.8,
        /// and rises with this power of the tolerance.
        target_power = 0.5,

        /// The most lists that a segment of single vectors reads at the usual effort.
        point_lists = 17.0,
        /// The cosine with the query that a list's best residual is taken to reach at the usual effort.
        point_cosine = 0.55,
        /// The deviations by which a one-bit estimate may fall short at the usual effort,
        point_slack = 1.3,
        /// and how many more for each e-fold of effort.
        slack_growth = 0.5,
        /// Single vectors whose links are followed, for each unit of effort.
        point_rank = 0.12,
    }
    Truth {
        /// The share of the best documents that a round among sets misses if it found them at the very end of its lists.
        set_misses = 0.7,
        /// That falls with this power of how far down the lists it found them,
        lateness_power = 1.66,
        /// and with this power of the query's closeness to the cells.
        closeness_power = 1.5,
        /// The share that a round among single vectors misses where all of the following are one.
        point_misses = 1.2,
        /// It grows with this power of how late it found the best,
        point_lateness_power = 0.8,
        /// falls with this power of how many links join those,
        links_power = 1.46,
        /// and with this power of the effort.
        point_effort_power = 0.5,
        /// It also misses so many for each unread list that luck would give one of the best.
        luck_misses = 2.0,
        /// Among sets, the same evidence means fewer misses by this power of k.
        set_k_power = 0.2,
    }
}
