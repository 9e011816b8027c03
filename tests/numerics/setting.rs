//! What the device's setting does, whatever the operation.

use oxiblas::numerics::Check;
use oxiblas::vector::{self, Vectors};
use oxiblas::{AsStream, Complex32, Device, Error, Result};

use crate::harness::{Blames, HUGE, INFINITY, NAN, ONE, checking_device, ones};

#[test]
fn it_is_off_at_first_and_takes_subnormals_only_when_asked() -> Result<()> {
    let device = Device::auto()?;
    let tiny = Complex32::new(1.0, 1e-40);
    let (x, mut y) = (
        ones(&device, [3, 1], &[([1, 0], tiny), ([2, 0], NAN)])?,
        ones(&device, [3, 1], &[])?,
    );
    assert_eq!(device.numerics_check(), Check::Off);
    vector::copy(&x, &mut y)?;
    device.set_numerics_check(Check::NonFinite);
    vector::copy(&x, &mut y).blames("copy input x NaN [2, 0, 0]");
    device.set_numerics_check(Check::NonFiniteOrSubnormal);
    vector::copy(&x, &mut y).blames("copy input x subnormal [1, 0, 0]");
    let mut clean = ones(&device, [3, 1], &[])?;
    vector::scal(tiny, &mut clean).blames("scal input alpha subnormal [0, 0, 0]");
    device.set_numerics_check(Check::Off);
    vector::copy(&x, &mut y)
}

#[test]
fn a_bad_input_stops_the_operation_and_a_bad_output_is_complete() -> Result<()> {
    let device = checking_device()?;
    let x = ones(
        &device,
        [2, 2],
        &[([0, 1], INFINITY), ([1, 0], INFINITY), ([1, 1], NAN)],
    )?;
    let mut y = ones(&device, [2, 2], &[([0, 1], HUGE)])?;
    assert_eq!(
        vector::axpy(1.0, &x, &mut y).unwrap_err().to_string(),
        "axpy: the input `x` is infinite at row 1, column 0, batch 0 (the first of 2)"
    );
    assert_eq!(y.to_vec()?, [ONE, HUGE, ONE, ONE]);
    vector::scal(HUGE, &mut y).blames("scal output x infinite [0, 1, 0]");
    assert_eq!(y.to_vec()?, [HUGE, INFINITY, HUGE, HUGE]);
    Ok(())
}

#[test]
fn it_covers_other_streams_and_refuses_capture_but_not_replay() -> Result<()> {
    let device = Device::auto()?;
    let (stream, mut x) = (
        device.new_stream()?,
        ones(&device, [1, 1], &[([0, 0], HUGE)])?,
    );
    let graph = stream.capture(|stream| Vectors::on(stream).scal(HUGE, &mut x))?;
    device.set_numerics_check(Check::NonFinite);
    let captured = device
        .as_stream()
        .capture(|stream| Vectors::on(stream).scal(2.0, &mut x));
    assert!(matches!(captured, Err(Error::NotCapturable { .. })));
    graph.launch()?;
    Vectors::on(&stream)
        .scal(2.0, &mut x)
        .blames("scal input x infinite [0, 0, 0]");
    Ok(())
}
