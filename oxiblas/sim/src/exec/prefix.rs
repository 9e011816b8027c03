//! Loads that take only the first bytes of some lanes' share, as copies do at a ragged edge.

use std::ops::Range;

use super::Checked;
use super::storage::{Payload, Request};
use super::warp::Context;
use crate::check::Touch;
use crate::registers::{WARP, lanes, lanes_where};

/// The lanes that use all their bytes, as one request.
fn whole_lanes(request: Request, sizes: &[u32; WARP]) -> Request {
    let mask = request.mask & lanes_where(|lane| sizes[lane] == request.bytes);
    Request { mask, ..request }
}

/// The other lanes' bytes as aligned requests, each with its lane and its place in that lane's share.
fn fragments(
    request: &Request,
    sizes: &[u32; WARP],
) -> impl Iterator<Item = (Request, usize, Range<usize>)> {
    let partial = request.mask & lanes_where(|lane| (1..request.bytes).contains(&sizes[lane]));
    lanes(partial).flat_map(move |lane| {
        let bytes = 1 << sizes[lane].trailing_zeros();
        (0..sizes[lane]).step_by(bytes as usize).map(move |start| {
            let mut fragment = Request {
                mask: 1 << lane,
                bytes,
                ..*request
            };
            fragment.addresses[lane] += u64::from(start);
            (fragment, lane, start as usize..(start + bytes) as usize)
        })
    })
}

impl Context<'_> {
    /// Each lane's first `sizes[lane]` bytes, and then zeros.
    pub fn load_prefixes(
        &mut self,
        request: Request,
        sizes: &[u32; WARP],
        touch: Touch,
    ) -> Checked<Payload> {
        let mut payload = Payload::default();
        self.load(&whole_lanes(request, sizes), touch, &mut payload)?;
        for (fragment, lane, place) in fragments(&request, sizes) {
            let mut part = Payload::default();
            self.load(&fragment, touch, &mut part)?;
            let part = &bytemuck::bytes_of(&part[lane])[..place.len()];
            bytemuck::bytes_of_mut(&mut payload[lane])[place].copy_from_slice(part);
        }
        Ok(payload)
    }
}
