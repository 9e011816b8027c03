//! `mimo:SUBCARRIERS`. cuBLAS has no Cholesky factorisation, so it takes LU or the inverse.

#[path = "../../mimo/detector.rs"]
mod detector;
#[path = "../../mimo/scene.rs"]
#[allow(dead_code, reason = "only the example reads the symbols")]
mod scene;

use std::ptr::null_mut;

use anyhow::{Context, Result};
use cudarc::cublas::sys::cublasOperation_t::{CUBLAS_OP_C as ADJOINT, CUBLAS_OP_N as PLAIN};
use cudarc::cublas::sys::{self, cuComplex};
use oxiblas::{AsStream, Buffer, Complex32};

use self::detector::{ANTENNAS, Symbols, USERS};
use self::scene::{NOISE, Scene};
use super::{cublas, pointer};
use crate::Bench;
use crate::case::Case;
use crate::cublas::int;
use crate::race::Rival;
use crate::report::Measurement;

const ZERO: cuComplex = cuComplex { x: 0.0, y: 0.0 };
const ONE: cuComplex = cuComplex { x: 1.0, y: 0.0 };
const M: i32 = ANTENNAS as i32;
const N: i32 = USERS as i32;

pub fn run(bench: &Bench, mut case: Case<'_>) -> Result<Measurement> {
    let [count] = case.sizes()?;
    case.finish()?;
    let (device, handle, batch) = (&bench.device, cublas(bench)?.handle, int(count)?);
    let (mut ours, scene) = (Buffer::zeros(device, count)?, Scene::new(count));
    let (h, y) = (
        Buffer::from_slice(device, &scene.channels)?,
        Buffer::from_slice(device, &scene.received)?,
    );
    detector::detect(NOISE, &h, &y, &mut ours)?;
    scene.check(&ours.to_vec()?)?;

    let diagonal: [Complex32; USERS * USERS] = std::array::from_fn(|at| {
        if at % (USERS + 1) == 0 {
            NOISE.into()
        } else {
            Complex32::ZERO
        }
    });
    let noise = Buffer::from_slice(device, &vec![diagonal; count])?;
    let square = || Buffer::<[Complex32; USERS * USERS]>::zeros(device, count);
    let (gram, inverse) = (std::cell::RefCell::new(square()?), square()?);
    let (x, matched) = (
        Buffer::<Symbols>::zeros(device, count)?,
        Buffer::<Symbols>::zeros(device, count)?,
    );
    let status = Buffer::<i32>::zeros(device, count)?;
    let table = |first: *mut cuComplex, stride: usize| {
        Buffer::from_slice(
            device,
            &Vec::from_iter((0..count).map(|index| first.wrapping_add(index * stride) as u64)),
        )
    };
    let g = pointer(&gram.borrow());
    let (grams, inverses, xs) = (
        table(g, USERS * USERS)?,
        table(pointer(&inverse), USERS * USERS)?,
        table(pointer(&x), USERS)?,
    );

    // SAFETY: the buffers outlive the calls, have the sizes given, and are used on one stream.
    let steps = |inverts: bool| unsafe {
        device.as_stream().copy(&noise, &mut *gram.borrow_mut())?;
        let (h, y, stride) = (pointer(&h), pointer(&y), (M * N).into());
        sys::cublasCgemmStridedBatched(
            handle,
            ADJOINT,
            PLAIN,
            N,
            N,
            M,
            &ONE,
            h,
            M,
            stride,
            h,
            M,
            stride,
            &ONE,
            g,
            N,
            (N * N).into(),
            batch,
        )
        .result()?;
        let rhs = pointer(if inverts { &matched } else { &x });
        sys::cublasCgemvStridedBatched(
            handle,
            ADJOINT,
            M,
            N,
            &ONE,
            h,
            M,
            stride,
            y,
            1,
            M.into(),
            &ZERO,
            rhs,
            1,
            N.into(),
            batch,
        )
        .result()?;
        if inverts {
            sys::cublasCmatinvBatched(
                handle,
                N,
                pointer(&grams),
                N,
                pointer(&inverses),
                N,
                pointer(&status),
                batch,
            )
            .result()?;
            sys::cublasCgemvStridedBatched(
                handle,
                PLAIN,
                N,
                N,
                &ONE,
                pointer(&inverse),
                N,
                (N * N).into(),
                rhs,
                1,
                N.into(),
                &ZERO,
                pointer(&x),
                1,
                N.into(),
                batch,
            )
            .result()?;
        } else {
            sys::cublasCgetrfBatched(
                handle,
                N,
                pointer(&grams),
                N,
                null_mut(),
                pointer(&status),
                batch,
            )
            .result()?;
            sys::cublasCgetrsBatched(
                handle,
                PLAIN,
                N,
                1,
                pointer(&grams),
                N,
                null_mut(),
                pointer(&xs),
                N,
                &mut 0,
                batch,
            )
            .result()?;
        }
        anyhow::Ok(())
    };
    let mut theirs = Vec::new();
    for (name, inverts) in [("getrf, getrs", false), ("matinv", true)] {
        steps(inverts)?;
        scene.check(&x.to_vec()?).context(name)?;
        theirs.push(Rival::new(name, move || steps(inverts)));
    }
    bench.race(
        case.name,
        || Ok(detector::detect(NOISE, &h, &y, &mut ours)?),
        theirs,
    )
}
