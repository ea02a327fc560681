//! Each encoder in each mode.

use anyhow::Result;
use mv_index::{IndexOptions, Mode};

use crate::bench::Bench;
use crate::build::Built;
use crate::measure::Workload;
use crate::table::{figure, header, row, share};
use crate::truth::Task;

pub fn by_mode(bench: &Bench) -> Result<()> {
    let data = bench.prefix(2000, 100);
    let workload = Workload::new(&data, Task::USUAL)?;
    header(
        format_args!("{data}, at ef 64. Bytes count the whole index, centroids included"),
        "Encoder | Bytes per vector | Asymmetric recall | ms | Symmetric recall | ms",
    );
    for &encoder in &bench.args.encoders {
        let measure = |mode| -> Result<_> {
            let mut options = IndexOptions::new(data.dim);
            // The effort is fixed here, so a target that any code meets keeps calibration short.
            (options.encoder, options.mode, options.target_recall) = (Some(encoder), mode, Some(0.01));
            let built = Built::new(&data, options)?;
            Ok((built.bytes_per_vector()?, workload.point(&built.index, Some(64))?))
        };
        let ((bytes, raw), (_, coded)) = (measure(Mode::Asymmetric)?, measure(Mode::Symmetric)?);
        row!(encoder, figure(bytes), share(raw.recall), figure(raw.ms), share(coded.recall), figure(coded.ms));
    }
    Ok(())
}
