//! Borrowing and lending, with enough work in flight that a missing order would show.

use anyhow::Result;
use cudarc::driver::sys::{CUresult, CUstreamCaptureMode};
use cudarc::driver::{CudaContext, DevicePtr, DevicePtrMut, DriverError, result};
use oxiblas::interop::InteropError;
use oxiblas::vector::Vectors;
use oxiblas::{
    AsStream, Buffer, Complex32, Device, Error, Layout, MatrixMut, MatrixRef, Shape, gemm,
};

const LEN: usize = 1 << 24;
/// An odd count of quarter turns, and one more than a multiple of four.
const TURNS: usize = 41;

#[test]
fn raw_memory_that_overlaps_a_buffer_or_is_misaligned_is_refused() -> Result<()> {
    let device = Device::auto()?;
    let input = Buffer::from_slice(&device, &[Complex32::ONE; 8])?;
    let start = input.as_slice().address();
    // SAFETY: each is refused.
    let raw = |address, len| unsafe { Buffer::<Complex32>::from_raw(&device, address, len) };
    for (address, len) in [
        (start, 8),
        (start + 56, 4),
        (start - 8, 2),
        (start - 8, 100),
    ] {
        assert!(matches!(
            raw(address, len),
            Err(Error::Interop(InteropError::Overlap { .. }))
        ));
    }
    assert!(matches!(raw(start + 68, 1), Err(Error::Cast { .. })));
    assert!(Device::simulator().cudarc_context().is_none());
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn borrowed_slices_keep_their_order_on_any_stream() -> Result<()> {
    let context = CudaContext::new(0)?;
    // In the first, cudarc tracks no events; in the last, the device has a context object of its own.
    for (new_stream, own_device) in [(false, true), (false, false), (true, false), (true, true)] {
        let theirs = if new_stream {
            context.new_stream()?
        } else {
            context.default_stream()
        };
        let device = if own_device {
            Device::cuda(0)?
        } else {
            Device::from_cudarc(&theirs)?
        };
        let (ours, ones) = (
            device.new_stream()?,
            theirs.clone_htod(&vec![[1f32, 0.0]; LEN])?,
        );
        let mut pairs = theirs.alloc_zeros::<[f32; 2]>(LEN)?;
        (0..TURNS).try_for_each(|_| theirs.memset_zeros(&mut pairs))?;
        theirs.memcpy_dtod(&ones, &mut pairs)?;
        device.borrowing(|scope| {
            let mut x = scope.slice_mut(&mut pairs)?.cast::<Complex32>()?;
            (0..TURNS).try_for_each(|_| Vectors::on(&ours).scal(Complex32::I, x.reborrow()))
        })?;
        assert!(theirs.clone_dtoh(&pairs)?.iter().all(|&z| z == [0.0, 1.0]));
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn lent_slices_keep_their_order_and_outlive_their_buffer() -> Result<()> {
    let device = Device::cuda(0)?;
    let context = device.cudarc_context().expect("it is a GPU");
    let (named, other) = (context.new_stream()?, context.new_stream()?);
    for used in [&named, &other] {
        let mut x = Buffer::from_slice(&device, &vec![Complex32::ONE; LEN])?;
        let mut y = Buffer::<Complex32>::zeros(&device, LEN)?;
        (0..TURNS).try_for_each(|_| oxiblas::vector::scal(Complex32::I, &mut x))?;
        let (from, mut to) = (
            x.as_slice().cast::<f32>()?.lend(&named)?,
            y.as_slice_mut().cast::<f32>()?.lend(&named)?,
        );
        (0..TURNS).try_for_each(|_| used.memcpy_dtod(&from, &mut to))?;
        drop((from, to));
        drop(x);
        let _reuse = Buffer::<Complex32>::zeros(&device, LEN)?;
        oxiblas::vector::scal(Complex32::I, &mut y)?;
        assert!(y.to_vec()?.iter().all(|&z| z == -Complex32::ONE));
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn an_input_may_be_borrowed_twice_but_not_captured_or_misaligned() -> Result<()> {
    let context = CudaContext::new(0)?;
    let theirs = context.new_stream()?;
    let device = Device::from_cudarc(&theirs)?;
    let (a, mut c) = (
        theirs.clone_htod(&[3f32, 4.0, 0.0, 1.0])?,
        theirs.alloc_zeros::<f32>(2)?,
    );
    let odd = a.slice(1..3);
    device.borrowing(|scope| {
        let column =
            || MatrixRef::new(scope.slice(&a)?.cast()?, Shape::new(2, 1, Layout::ColMajor));
        let c = MatrixMut::new(
            scope.slice_mut(&mut c)?.cast()?,
            Shape::new(1, 1, Layout::ColMajor),
        )?;
        gemm(
            Complex32::ONE,
            column()?.adjoint(),
            column()?,
            Complex32::ZERO,
            c,
        )?;

        assert!(matches!(
            scope.slice(&odd)?.cast::<Complex32>(),
            Err(Error::Cast { .. })
        ));
        let mut copy = Buffer::zeros(&device, 4)?;
        let captured = device
            .as_stream()
            .capture(|stream| stream.copy(scope.slice(&a)?, &mut copy));
        assert!(matches!(captured, Err(Error::NotCapturable { .. })));
        Ok(())
    })?;
    assert_eq!(theirs.clone_dtoh(&c)?, [26.0, 0.0]);

    let per_thread = device.stream_of(&context.per_thread_stream());
    assert!(matches!(
        per_thread,
        Err(Error::Interop(InteropError::PerThreadStream))
    ));
    let elsewhere = Device::simulator().stream_of(&theirs);
    assert!(matches!(
        elsewhere,
        Err(Error::Interop(InteropError::Context))
    ));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn raw_memory_works_in_a_graph_and_is_handed_back() -> Result<()> {
    let theirs = CudaContext::new(0)?.new_stream()?;
    let device = Device::cuda(0)?;
    let (owner, memory) = (
        device.stream_of(&theirs)?,
        theirs.clone_htod(&vec![[1f32, 0.0]; LEN])?,
    );
    // SAFETY: `memory` outlives the buffer and the graph, and is not used meanwhile.
    let raw =
        || unsafe { Buffer::<Complex32>::from_raw(&owner, memory.device_ptr(&theirs).0, LEN) };
    let mut x = raw()?;
    assert!(matches!(
        raw(),
        Err(Error::Interop(InteropError::Overlap { .. }))
    ));
    let graph = device
        .as_stream()
        .capture(|stream| Vectors::on(stream).scal(Complex32::I, &mut x))?;
    (0..TURNS).try_for_each(|_| graph.launch())?;
    drop((x, graph));
    assert!(theirs.clone_dtoh(&memory)?.iter().all(|&z| z == [0.0, 1.0]));
    assert_eq!(raw()?.len(), LEN);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn an_error_that_cudarc_has_put_aside_stays_its_own() -> Result<()> {
    let theirs = CudaContext::new(0)?.new_stream()?;
    let device = Device::from_cudarc(&theirs)?;
    let ours = device.new_stream()?;
    let x = Buffer::from_slice(&ours, &vec![7u32; LEN])?;
    let mut copy = theirs.alloc_zeros::<u32>(LEN)?;
    let put_aside = Err(DriverError(CUresult::CUDA_ERROR_INVALID_VALUE));
    device.borrowing(|scope| {
        let mut to = scope.slice_mut(&mut copy)?;
        (0..TURNS).try_for_each(|_| ours.fill_zeros(&mut to))?;
        ours.copy(&x, to)?;
        theirs.context().record_err(put_aside);
        Ok(())
    })?;
    assert_eq!(theirs.context().check_err(), put_aside);
    assert!(theirs.clone_dtoh(&copy)?.iter().all(|&value| value == 7));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_stream_that_cudarc_is_capturing_is_refused() -> Result<()> {
    let theirs = CudaContext::new(0)?.new_stream()?;
    let device = Device::from_cudarc(&theirs)?;
    let mut x = Buffer::from_slice(&device, &[1u32])?;
    theirs.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED)?;
    let refusal = device.as_stream().fill_zeros(&mut x);
    // SAFETY: the stream is live and capturing, and nothing else has the graph.
    unsafe { result::graph::destroy(result::stream::end_capture(theirs.cu_stream())?) }?;
    assert!(refusal.is_err_and(|error| error.to_string().contains("capturing")));
    assert_eq!(x.to_vec()?, [1]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_lent_half_keeps_its_order_when_the_other_is_written_meanwhile() -> Result<()> {
    let device = Device::cuda(0)?;
    let theirs = device.cudarc_context().expect("it is a GPU").new_stream()?;
    let mut x = Buffer::from_slice(&device, &vec![1u8; 2 * LEN])?;
    let (front, back) = x.as_slice_mut().split_at(LEN)?;
    let mut lent = front.lend(&theirs)?;
    let (address, guard) = lent.device_ptr_mut(&theirs);
    // Another thread could do this between the two steps of any of cudarc's calls.
    device.as_stream().fill_zeros(back)?;
    // SAFETY: these are the bytes that are lent.
    unsafe { result::memset_d8_async(address, 0, LEN, theirs.cu_stream()) }?;
    drop(guard);
    drop(lent);
    assert!(x.to_vec()?.iter().all(|&byte| byte == 0));
    Ok(())
}
