//! The centroids, and the making of each document's [`Route`] from them.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use mv_graph::CodeBuffer;
use mv_kernels::{LANES, TableRow, active, packed_len};
use mv_quant::internal::SignLists;
use mv_quant::{Centroids, Codebook, Encoder, EncoderOptions, Encoding};

use super::crowds::Role;
use super::route::{Gain, IdWidth, Listing, Route, Row};
use super::{Crowds, ScaledLanes, Space};
use crate::constants::model::{MOST_CREDIT, POINT_CENTROIDS, POINT_ROUTE_BYTES, ROUTE_OVERHEAD, SUMMARY_BITS};
use crate::constants::search::LEAST_MISSED;
use crate::constants::sizes::{MAX_CENTROIDS, NARROW_IDS};
use crate::{IndexOptions, Result};

/// So many of a document's centroids are asked for at once.
const PREFETCHED_CENTROIDS: usize = 1024;

#[derive(Debug)]
pub(crate) struct Router {
    pub(crate) space: Space,
    pub(crate) codebook: Codebook,
    pub(crate) summary: Encoder,
    /// Whether every document is one vector. The codebook then only serves to notice drift.
    pub(crate) routes_points: bool,
    /// What share of a vector like the training ones its centroid explains.
    pub(crate) usual_fit: f32,
    /// The mean [`ScaledLanes::closeness`] of such vectors.
    pub(crate) usual_closeness: f32,
    /// Each centroid's cell.
    pub(crate) cell_of: Arc<Vec<u16>>,
    /// The length of the longest centroid.
    pub(crate) reach: f32,
    /// A copy of the centroids in memory that is quicker to read from, once the index is held in memory.
    pub(crate) held: OnceLock<Centroids>,
}

impl Router {
    /// How many centroids to train for a corpus.
    pub(crate) fn size_for(vectors: usize, routes_points: bool) -> usize {
        let size = Codebook::size_for(vectors);
        // Ids stay 16 bits wide until twice as many centroids are called for.
        if routes_points {
            size.min(POINT_CENTROIDS)
        } else if size < 2 * NARROW_IDS {
            size.min(NARROW_IDS)
        } else {
            size.min(MAX_CENTROIDS)
        }
    }

    /// `unseen` holds vectors that the codebook was not trained on.
    pub(crate) fn new(
        options: &IndexOptions,
        space: Space,
        codebook: Codebook,
        routes_points: bool,
        unseen: &[f32],
    ) -> Result<Self> {
        let metric = if routes_points { options.metric.on_cleaned() } else { mv_quant::Metric::Dot };
        let fitting = EncoderOptions { metric, seed: !options.seed, ..EncoderOptions::default() };
        let fits = |bits: &u8| routes_points && packed_len(options.dim, *bits) + ROUTE_OVERHEAD <= POINT_ROUTE_BYTES;
        let bits = (SUMMARY_BITS..=u8::BITS as u8).rfind(fits).unwrap_or(SUMMARY_BITS);
        let summary = Encoder::fit(Encoding::RaBitQ(bits), options.dim, &[], &fitting)?;
        let router = Self::unmeasured(space, codebook, summary, routes_points);
        Ok(Self { usual_fit: router.fit(unseen), usual_closeness: router.closeness(unseen), ..router })
    }

    /// A router with all that follows from its codebook, and zeros for what is measured on vectors.
    pub(crate) fn unmeasured(space: Space, codebook: Codebook, summary: Encoder, routes_points: bool) -> Self {
        let cells = 0..codebook.cells().len();
        let cell_of = Arc::new(cells.flat_map(|cell| codebook.ids_in(cell).map(move |_| cell as u16)).collect());
        let squares = (0..codebook.centroids().len()).map(|id| codebook.centroids().squared_length(id));
        let reach = squares.fold(0.0, f32::max).sqrt();
        Self {
            space,
            codebook,
            summary,
            routes_points,
            usual_fit: 0.0,
            usual_closeness: 0.0,
            cell_of,
            reach,
            held: OnceLock::new(),
        }
    }

    #[inline]
    pub(crate) fn centroids(&self) -> &Centroids {
        self.held.get().unwrap_or(self.codebook.centroids())
    }

    /// Lays out up to one block of query vectors, which are in its space.
    pub(crate) fn lanes(&self, vectors: &[f32]) -> ScaledLanes {
        ScaledLanes::new(&self.space, self.reach, self.score_error(), vectors)
    }

    /// Fills one row for each cell.
    pub(crate) fn tabulate_cells(&self, lanes: &ScaledLanes, out: &mut [TableRow]) {
        lanes.tabulate(self.codebook.cells().rows(0..out.len(), self.space.is_l2), out);
    }

    fn closeness(&self, vectors: &[f32]) -> f32 {
        let mut cells = vec![[0; LANES]; self.codebook.cells().len()];
        let block_total = |vectors| {
            let lanes = self.lanes(&self.space.place_query(vectors).vectors);
            self.tabulate_cells(&lanes, &mut cells);
            lanes.closeness(&cells).iter().sum::<f32>()
        };
        vectors.chunks(LANES * self.space.dim()).map(block_total).sum::<f32>()
            / (vectors.len() / self.space.dim()) as f32
    }

    /// The squared cosine of vectors and their centroids. Under L2, where routes have no gain, lengths count too.
    fn fit(&self, vectors: &[f32]) -> f32 {
        let (placed, centroids) = (self.space.placed(vectors), self.codebook.centroids());
        let mut centroid = vec![0.0; self.space.dim()];
        let shares = placed.chunks_exact(self.space.dim()).zip(self.codebook.assign(&placed)).map(|(vector, id)| {
            centroids.decode(id as usize, &mut centroid);
            let squares = [active().dot(vector, vector), centroids.squared_length(id as usize)];
            let product = if self.space.is_l2 { squares[0].max(squares[1]).powi(2) } else { squares[0] * squares[1] };
            (active().dot(vector, &centroid).powi(2) / product).min(1.0)
        });
        shares.sum::<f32>() / (placed.len() / self.space.dim()) as f32
    }

    /// How far a centroid's score is usually from that of a vector that it stands for, for a query of length one.
    fn score_error(&self) -> f32 {
        ((1.0 - self.usual_fit).max(LEAST_MISSED) / self.space.dim() as f32).sqrt()
    }

    /// How much worse than usual the centroids serve these vectors: 0 for as well, 1 for not at all.
    pub(crate) fn misfit(&self, vectors: &[f32]) -> f32 {
        (1.0 - self.fit(vectors) / self.usual_fit.max(1e-6)).max(-MOST_CREDIT)
    }

    #[inline]
    fn id_width(&self) -> IdWidth {
        if self.cell_of.len() > NARROW_IDS { IdWidth::Wide } else { IdWidth::Narrow }
    }

    /// The routes of documents of these lengths, whose vectors lie one after another in this router's space.
    pub(crate) fn routes(&self, placed: &[f32], lengths: impl Iterator<Item = usize>) -> Vec<Vec<u8>> {
        let dim = self.space.dim();
        if self.routes_points {
            return placed.chunks_exact(dim).map(|vector| Route::of_point(self.summary.encode(vector))).collect();
        }
        let ids = self.codebook.assign(placed);
        let mut first = 0;
        let route = |rows: usize| {
            let route = self.route(&placed[first * dim..][..rows * dim], &ids[first..][..rows]);
            first += rows;
            route
        };
        lengths.map(route).collect()
    }

    /// The lists of one-bit codes for a segment of single vectors with these routes.
    pub(crate) fn point_lists(&self, routes: &CodeBuffer, seed: u64) -> SignLists<'static> {
        SignLists::build(&self.summary, routes.len(), &|doc| routes.view().get(doc as u32), seed)
    }

    /// The route of one document, whose vectors have the centroids `ids`.
    fn route(&self, vectors: &[f32], ids: &[u32]) -> Vec<u8> {
        let dim = self.space.dim();
        let centroids = self.codebook.centroids();
        ids.iter().take(PREFETCHED_CENTROIDS).for_each(|id| mv_kernels::prefetch(centroids.row(*id as usize).levels));
        let vector = |row: usize| &vectors[row * dim..][..dim];
        let roles = Crowds::in_space(dim).roles(vectors);
        let role = |row: usize| roles.as_ref().map_or(Role::Distinct, |roles| roles[row]);

        let mut listed: Vec<Row> = Vec::new();
        let mut first_in_crowd = HashMap::new();
        let mut drops_only_copies = true;
        let mut missed = Missed::new(dim);
        for (row, &id) in ids.iter().enumerate() {
            let first = if role(row) == Role::Distinct { row } else { *first_in_crowd.entry(id).or_insert(row) };
            if first == row {
                listed.push((row as u32).to_le_bytes());
            } else {
                drops_only_copies &= vector(first) == vector(row);
            }
            if role(row) != Role::Follower {
                missed.add(vector(row), centroids, id as usize);
            }
        }
        let listing = match roles {
            None => Listing::All,
            Some(_) if drops_only_copies => Listing::WithoutCopies(&listed),
            Some(_) => Listing::Thinned(&listed),
        };
        // Under L2, a vector's length is part of its nearness to the centroid.
        let gain = if self.space.is_l2 { Gain::default() } else { missed.gain() };
        Route::write(self.summary.encode(&missed.mean()), listing, gain, ids, self.id_width())
    }

    /// Splits a route; none if it is too short.
    #[inline(always)]
    pub(crate) fn read<'a>(&self, route: &'a [u8]) -> Option<Route<'a>> {
        Route::read(route, self.summary.code_len(), self.id_width())
    }

    /// The distinct centroids of a route, each with how many of the document's vectors it stands for.
    pub(crate) fn counted_centroids(&self, route: &[u8]) -> Vec<(u32, usize)> {
        let mut ids = self.read(route).map_or_else(Vec::new, |route| route.ids.to_vec());
        ids.sort_unstable();
        ids.chunk_by(u32::eq).map(|same| (same[0], same.len())).collect()
    }
}

/// What centroids miss of a document's vectors.
struct Missed {
    /// Of the parts that are orthogonal to the centroids.
    sum: Vec<f32>,
    count: usize,
    vector_squares: f32,
    centroid_squares: f32,
    centroid: Vec<f32>,
}

impl Missed {
    fn new(dim: usize) -> Self {
        Self { sum: vec![0.0; dim], count: 0, vector_squares: 0.0, centroid_squares: 0.0, centroid: vec![0.0; dim] }
    }

    fn add(&mut self, vector: &[f32], centroids: &Centroids, id: usize) {
        centroids.decode(id, &mut self.centroid);
        let square = centroids.squared_length(id).max(f32::MIN_POSITIVE.sqrt());
        let along = active().dot(vector, &self.centroid) / square;
        for ((sum, x), centroid) in self.sum.iter_mut().zip(vector).zip(&self.centroid) {
            *sum += x - along * centroid;
        }
        self.count += 1;
        self.vector_squares += active().dot(vector, vector);
        self.centroid_squares += square;
    }

    fn mean(&self) -> Vec<f32> {
        self.sum.iter().map(|sum| sum / self.count as f32).collect()
    }

    fn gain(&self) -> Gain {
        Gain::of((self.vector_squares / self.centroid_squares).sqrt())
    }
}
