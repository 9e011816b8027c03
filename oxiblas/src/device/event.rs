//! Events: points in a stream, to wait for and to time.

use std::fmt;
use std::time::Duration;

use super::Stream;
use super::backend::{Marker, Timing};
use super::queue::DeviceId;
use crate::{Error, Result};

/// A point in a stream, from [`Stream::record`].
pub struct Event {
    marker: Marker,
    device: DeviceId,
}

impl Stream {
    /// Marks the end of the work so far.
    pub fn record(&self) -> Result<Event> {
        let queue = self.live("record")?;
        Ok(Event {
            marker: queue.backend.mark(Timing::On)?,
            device: queue.device,
        })
    }

    /// Holds this stream's later work back until `event` is passed.
    ///
    /// Work that shares buffers is ordered without this.
    pub fn wait(&self, event: &Event) -> Result<()> {
        self.live("wait")?.backend.wait(&event.marker)
    }
}

impl Event {
    /// Blocks until the stream has passed this point. Failed checks stay with the stream.
    pub fn synchronize(&self) -> Result<()> {
        self.marker.synchronize()
    }

    /// Waits for both events, and gives the device's time from `start` to this one.
    ///
    /// That is zero if `start` came later.
    pub fn elapsed_since(&self, start: &Self) -> Result<Duration> {
        start.synchronize()?;
        self.synchronize()?;
        let same_device = self.device == start.device;
        match (&start.marker, &self.marker) {
            (Marker::Cuda(start), Marker::Cuda(end)) if same_device => end.since(start),
            (Marker::Passed(start), Marker::Passed(end)) if same_device => Ok(*end - *start),
            _ => Err(Error::WrongDevice {
                operation: "elapsed_since",
                argument: "start",
            }),
        }
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event").finish_non_exhaustive()
    }
}
