//! Encoding tensor maps with the driver.
//!
//! cudarc's bindings for this differ by CUDA version or are absent, so they are declared here.

use std::sync::LazyLock;

use cudarc::driver::sys::{self, CUresult};
use oxiblas_sim::TiledTensor;

use super::OrFail;
use crate::Result;
use crate::device::backend::EncodedTensor;

const INTERLEAVE_NONE: u32 = 0;
const L2_PROMOTION_256_BYTES: u32 = 3;
const FILL_WITH_ZEROS: u32 = 0;

/// `CUtensorMap`, at the strictest alignment that any version gives it.
#[repr(C, align(128))]
struct Aligned(EncodedTensor);

type EncodeTiled = unsafe extern "C" fn(
    map: *mut Aligned,
    data_type: u32,
    rank: u32,
    address: u64,
    extents: *const u64,
    strides: *const u64,
    tile: *const u32,
    element_steps: *const u32,
    interleave: u32,
    swizzle: u32,
    l2_promotion: u32,
    fill: u32,
) -> CUresult;

static ENCODE_TILED: LazyLock<Option<EncodeTiled>> = LazyLock::new(|| {
    // SAFETY: an open device has loaded the library for good, and the type is that of cuda.h.
    let symbol = unsafe { sys::culib().get::<EncodeTiled>(&b"cuTensorMapEncodeTiled\0"[..]) };
    symbol.ok().map(|symbol| *symbol)
});

/// A context must be current.
pub(super) fn encode(tensor: &TiledTensor) -> Result<EncodedTensor> {
    // Copies only move bits, so the unsigned integer of each size serves for all types.
    let data_type = match tensor.element_bytes {
        1 => 0,
        2 => 1,
        4 => 2,
        _ => 4,
    };
    let swizzle = (tensor.swizzle_bytes / 16).ilog2();
    let (extents, element_steps) = (tensor.extents.map(u64::from), [1; 3]);
    let mut map = Aligned([0; TiledTensor::ENCODED_BYTES]);
    let status = ENCODE_TILED.map_or(CUresult::CUDA_ERROR_NOT_SUPPORTED, |encode_tiled| {
        // SAFETY: each array has the length that rank 3 needs, and only `map` is written.
        unsafe {
            encode_tiled(
                &mut map,
                data_type,
                3,
                tensor.address,
                extents.as_ptr(),
                tensor.strides.as_ptr(),
                tensor.tile.as_ptr(),
                element_steps.as_ptr(),
                INTERLEAVE_NONE,
                swizzle,
                L2_PROMOTION_256_BYTES,
                FILL_WITH_ZEROS,
            )
        }
    });
    status.or_fail("encode a tensor map").map(|()| map.0)
}
