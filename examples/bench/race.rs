//! Timing our call beside those that it is held against.

use anyhow::Result;
use oxiblas_suite::timing::{Call, burst, time_in_turn};

use crate::Bench;
use crate::report::Measurement;

/// Another routine for the same job.
pub struct Rival<'a> {
    name: &'static str,
    call: Call<'a>,
    /// The job over the part of it that `call` does.
    scale: f64,
}

impl<'a> Rival<'a> {
    pub fn new(name: &'static str, call: impl FnMut() -> Result<()> + 'a) -> Self {
        Self {
            name,
            call: Box::new(call),
            scale: 1.0,
        }
    }

    /// The same where the call is a loop over only `looped` of the `batches`.
    pub fn scaled(self, looped: usize, batches: usize) -> Self {
        let scale = batches as f64 / looped as f64;
        Self { scale, ..self }
    }
}

impl Bench {
    /// Our time and the fastest rival's, with no floor and no error.
    pub fn race(
        &self,
        case: &str,
        ours: impl FnMut() -> Result<()>,
        rivals: Vec<Rival<'_>>,
    ) -> Result<Measurement> {
        let labels = Vec::from_iter(rivals.iter().map(|rival| (rival.name, rival.scale)));
        let mut calls: Vec<Call<'_>> = vec![Box::new(ours)];
        calls.extend(rivals.into_iter().map(|rival| rival.call as Call<'_>));
        if self.once {
            return Ok(Measurement::new(
                case,
                burst(&self.device, &mut calls[0], 1)?,
            ));
        }
        let times = time_in_turn(&self.device, &mut calls)?;
        let theirs = labels.into_iter().zip(&times[1..]);
        let theirs = theirs.map(|((name, scale), time)| (name, scale * time));
        Ok(Measurement {
            vendor: theirs.min_by(|x, y| x.1.total_cmp(&y.1)),
            ..Measurement::new(case, times[0])
        })
    }
}
