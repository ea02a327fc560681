//! Routers and codecs.

use mv_quant::internal::EncoderParts;
use mv_quant::{Centroids, Codebook, Encoder};

use super::{Checked, ensure, parsed};
use crate::constants::sizes::MAX_CENTROIDS;
use crate::model::{Codec, Router, Space};
use crate::storage::model::{CentroidsData, CodebookData, CodecData, EncoderData, Levels, RouterData, SpaceData};
use crate::{IndexOptions, Metric};

impl Router {
    pub(crate) fn to_data(&self) -> RouterData {
        RouterData {
            space: space_data(&self.space),
            summary: encoder_data(&self.summary).0,
            routes_points: self.routes_points,
            usual_fit: self.usual_fit,
            usual_closeness: self.usual_closeness,
            codebook: Some(codebook_data(&self.codebook)),
        }
    }

    pub(super) fn from_data(data: RouterData, options: &IndexOptions) -> Checked<Self> {
        let codebook = codebook(data.codebook.ok_or("it has no centroids")?, options.dim)?;
        let is_numbered =
            codebook.cells().len() <= usize::from(u16::MAX) && codebook.centroids().len() <= MAX_CENTROIDS;
        ensure(is_numbered, "it has too many centroids")?;
        let metric = if data.routes_points { options.metric.on_cleaned() } else { mv_quant::Metric::Dot };
        let summary = encoder(data.summary, None, options.dim, metric)?;
        let router = Self::unmeasured(space(data.space, options)?, codebook, summary, data.routes_points);
        Ok(Self { usual_fit: data.usual_fit, usual_closeness: data.usual_closeness, ..router })
    }
}

impl Codec {
    pub(crate) fn to_data(&self) -> CodecData {
        let (encoder, codebook) = encoder_data(&self.encoder);
        CodecData { space: self.space.as_ref().map(space_data), encoder, usual_error: self.usual_error, codebook }
    }

    pub(super) fn from_data(data: CodecData, options: &IndexOptions) -> Checked<Self> {
        let encoder = encoder(data.encoder, data.codebook, options.dim, options.metric.on_cleaned())?;
        let is_exact = encoder.encoding() == crate::Encoding::F32;
        ensure(is_exact == data.space.is_none(), "its codes do not go with its space")?;
        let space = data.space.map(|data| space(data, options)).transpose()?;
        Ok(Self { space, encoder, usual_error: data.usual_error })
    }
}

fn space_data(space: &Space) -> SpaceData {
    SpaceData { mean: space.mean.clone(), axis: space.axis.clone(), stretch: space.stretch, scale: space.scale }
}

fn space(SpaceData { mean, axis, stretch, scale }: SpaceData, options: &IndexOptions) -> Checked<Space> {
    let is_vector = |vector: &[f32]| vector.len() == options.dim && vector.iter().all(|x| x.is_finite());
    let is_factor = |factor: f32| factor.is_normal() && factor > 0.0;
    ensure(is_vector(&mean) && is_vector(&axis) && is_factor(stretch) && is_factor(scale), "its space is unsound")?;
    Ok(Space { is_l2: options.metric == Metric::L2, mean, axis, stretch, scale })
}

fn encoder_data(encoder: &Encoder) -> (EncoderData, Option<CodebookData>) {
    let EncoderParts { encoding, rotation, range, gain, tau, codebook, .. } =
        encoder.to_parts().expect("an index fits encoders with the default settings");
    (EncoderData { encoding: encoding.to_string(), rotation, range, gain, tau }, codebook.as_ref().map(codebook_data))
}

fn encoder(
    data: EncoderData,
    centroids: Option<CodebookData>,
    dim: usize,
    metric: mv_quant::Metric,
) -> Checked<Encoder> {
    let EncoderData { encoding, rotation, range, gain, tau } = data;
    let codebook = centroids.map(|data| codebook(data, dim)).transpose()?;
    let parts = EncoderParts { encoding: parsed(&encoding)?, dim, metric, rotation, range, gain, tau, codebook };
    Encoder::from_parts(parts).map_err(|error| error.to_string())
}

fn codebook_data(codebook: &Codebook) -> CodebookData {
    let centroids_data = |centroids: &Centroids| CentroidsData {
        levels: Levels::Owned(centroids.levels().to_vec()),
        sizes: centroids.sizes().iter().copied().map(Into::into).collect(),
    };
    CodebookData {
        cells: centroids_data(codebook.cells()),
        centroids: centroids_data(codebook.centroids()),
        counts: (0..codebook.cells().len()).map(|cell| codebook.ids_in(cell).len() as u32).collect(),
        nearby: codebook.nearby().to_vec(),
    }
}

fn codebook(data: CodebookData, dim: usize) -> Checked<Codebook> {
    let centroids =
        |data: CentroidsData| Centroids::from_parts(dim, data.levels, data.sizes.into_iter().map(Into::into).collect());
    let assemble =
        || Codebook::from_parts(centroids(data.cells)?, centroids(data.centroids)?, &data.counts, data.nearby);
    assemble().map_err(|error| error.to_string())
}
