//! A route: what a search reads of a document to estimate its score.
//!
//! ```text
//! summary code | listing: u8 | gain: i8 | the listed rows: u32 each, unless all are listed | their centroids: u16 or u32 each
//! ```
//! The summary is the mean of what the centroids miss. A document's vectors share its topic, so that mean corrects
//! much of the estimate's error for one dot product. Where every document is one vector, the summary is that vector,
//! no row is listed, and zeros may follow.
//!
//! The gain says how much longer the document's vectors are than their centroids. Under the dot product such a
//! document outscores its estimate, and no search could tell that from the others that it has seen.

/// The numbers that stand for a [`Listing`].
const ALL: u8 = 0;
const WITHOUT_COPIES: u8 = 1;
const THINNED: u8 = 2;

const CACHE_LINE: usize = 64;

pub(crate) type Row = [u8; 4];

/// A ratio of lengths, as a whole number of steps. Zero is one.
#[derive(Clone, Copy, Default)]
pub(crate) struct Gain(i8);

impl Gain {
    /// Steps are so coarse that documents like the training ones have none.
    const STEPS_PER_DOUBLING: f32 = 4.0;

    pub(crate) fn of(ratio: f32) -> Self {
        Self((ratio.log2() * Self::STEPS_PER_DOUBLING).round() as i8)
    }

    /// A score through centroids, of which `base` has been left out, as it would be through the vectors.
    #[inline(always)]
    pub(crate) fn apply(self, score: f32, base: f32) -> f32 {
        if self.0 == 0 { score } else { (score + base) * (f32::from(self.0) / Self::STEPS_PER_DOUBLING).exp2() - base }
    }
}

/// Which of a document's vectors its route lists.
#[derive(Clone, Copy)]
pub(crate) enum Listing<'a> {
    All,
    /// These rows. Each other is an exact copy of one of them.
    WithoutCopies(&'a [Row]),
    /// These rows. Each other is in a crowd, and near one of them that has the same centroid.
    Thinned(&'a [Row]),
}

impl<'a> Listing<'a> {
    fn listed(self) -> &'a [Row] {
        match self {
            Self::All => &[],
            Self::WithoutCopies(rows) | Self::Thinned(rows) => rows,
        }
    }

    /// The rows that are named one by one.
    pub(crate) fn rows(self) -> impl Iterator<Item = u32> {
        self.listed().iter().map(|row| u32::from_le_bytes(*row))
    }

    /// Turns places in the route into the document's rows.
    #[inline]
    pub(crate) fn to_rows(self, places: &mut [u32]) {
        if !matches!(self, Self::All) {
            places.iter_mut().for_each(|place| *place = u32::from_le_bytes(self.listed()[*place as usize]));
        }
    }
}

/// How wide a router's centroid ids are.
#[derive(Clone, Copy)]
pub(crate) enum IdWidth {
    Narrow = 2,
    Wide = 4,
}

#[derive(Clone, Copy)]
pub(crate) enum CentroidIds<'a> {
    Narrow(&'a [u16]),
    Wide(&'a [u32]),
}

impl CentroidIds<'_> {
    pub(crate) fn to_vec(self) -> Vec<u32> {
        match self {
            Self::Narrow(ids) => ids.iter().map(|id| u32::from(*id)).collect(),
            Self::Wide(ids) => ids.to_vec(),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Route<'a> {
    pub(crate) summary: &'a [u8],
    pub(crate) listing: Listing<'a>,
    pub(crate) gain: Gain,
    pub(crate) ids: CentroidIds<'a>,
}

impl<'a> Route<'a> {
    /// `ids` has a centroid for each of the document's vectors.
    pub(crate) fn write(mut summary: Vec<u8>, listing: Listing, gain: Gain, ids: &[u32], width: IdWidth) -> Vec<u8> {
        let (kind, listed_ids) = match listing {
            Listing::All => (ALL, ids.to_vec()),
            Listing::WithoutCopies(_) => (WITHOUT_COPIES, listing.rows().map(|row| ids[row as usize]).collect()),
            Listing::Thinned(_) => (THINNED, listing.rows().map(|row| ids[row as usize]).collect()),
        };
        summary.extend([kind, gain.0.cast_unsigned()]);
        summary.extend(listing.listed().as_flattened());
        summary.extend(listed_ids.iter().flat_map(|id| id.to_le_bytes().into_iter().take(width as usize)));
        summary
    }

    /// The route of a document that is one vector. It fills whole cache lines where that takes few bytes more.
    pub(crate) fn of_point(summary: Vec<u8>) -> Vec<u8> {
        let mut route = Self::write(summary, Listing::All, Gain::default(), &[], IdWidth::Narrow);
        let filled = route.len().next_multiple_of(CACHE_LINE);
        if filled - route.len() <= CACHE_LINE / 4 {
            route.resize(filled, 0);
        }
        route
    }

    /// What a route of no vectors would be. It stands in for a damaged one.
    pub(crate) fn blank(summary: &'a [u8]) -> Self {
        Self { summary, listing: Listing::All, gain: Gain::default(), ids: CentroidIds::Narrow(&[]) }
    }

    /// A route's gain alone.
    #[inline(always)]
    pub(crate) fn read_gain(bytes: &[u8], summary_len: usize) -> Gain {
        bytes.get(summary_len + 1).map_or(Gain::default(), |gain| Gain(gain.cast_signed()))
    }

    /// None if the bytes are no route.
    #[inline(always)]
    pub(crate) fn read(bytes: &'a [u8], summary_len: usize, width: IdWidth) -> Option<Self> {
        let (summary, rest) = bytes.split_at_checked(summary_len)?;
        let (&[kind, gain], rest) = rest.split_first_chunk()?;
        let (listing, ids) = match kind {
            ALL => (Listing::All, rest),
            kind => {
                let count = rest.len() / (size_of::<Row>() + width as usize);
                let (rows, ids) = rest.split_at(count * size_of::<Row>());
                let rows = rows.as_chunks().0;
                let listing =
                    if kind == WITHOUT_COPIES { Listing::WithoutCopies(rows) } else { Listing::Thinned(rows) };
                (listing, &ids[..count * width as usize])
            }
        };
        let ids = match width {
            IdWidth::Narrow => CentroidIds::Narrow(bytemuck::try_cast_slice(ids).ok()?),
            IdWidth::Wide => CentroidIds::Wide(bytemuck::try_cast_slice(ids).ok()?),
        };
        Some(Self { summary, listing, gain: Gain(gain.cast_signed()), ids })
    }
}
