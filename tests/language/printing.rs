//! `println!` in kernels. Each test reads what another process of this program writes.

use std::process::Command;

use oxiblas::{Buffer, Complex32, Device, Grid, Result, gpu_kernel};

const CHILD: &str = "OXIBLAS_PRINTING_CHILD";

/// The lines that `work` writes to standard output after a `>`, and all of standard error.
fn output_of(
    test: &str,
    work: impl FnOnce(&Device) -> Result<()>,
) -> Result<(Vec<String>, String)> {
    if std::env::var_os(CHILD).is_some() {
        work(&Device::auto()?)?;
        std::process::exit(0);
    }
    let mut child = Command::new(std::env::current_exe().expect("this program has a path"));
    child
        .args(["--exact", "--nocapture", &format!("printing::{test}")])
        .env(CHILD, "");
    let output = child.output().expect("this program starts");
    let [out, err] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).expect("it is text"));
    assert!(output.status.success(), "{err}");
    let lines = out
        .lines()
        .filter_map(|line| Some(line.split_once('>')?.1.into()));
    Ok((lines.collect(), err))
}

#[gpu_kernel(threads = 32)]
fn values(z: &[Complex32]) {
    let i = thread::global_x();
    if i == 1 {
        let (width, first) = (6, &z[0]);
        println!(">{i} {first} {:.2} {{i}} \"é\" %s\\", z[i]);
        println!(
            ">{:?} {1:?} {x:#x}",
            (-3i8, true, 0.1f64),
            [[1u16, 2], [3, 4]],
            x = u64::MAX - 1
        );
        print!(">{:width$}|", f16::from_f32(1.5));
        println!();
        eprintln!("to standard error: {}", z[7].re);
    }
}

#[test]
fn values_are_formatted_as_on_the_host_even_beside_a_failed_check() -> Result<()> {
    let (lines, err) = output_of(
        "values_are_formatted_as_on_the_host_even_beside_a_failed_check",
        |device| {
            let z = Buffer::from_slice(device, &[Complex32::I, Complex32::new(0.125, -2.0)])?;
            values::launch(device, Grid::blocks(1), &z)?;
            assert!(device.synchronize().is_err());
            device.synchronize()
        },
    )?;
    let expected = [
        "1 0+1i 0.12-2.00i {i} \"é\" %s\\",
        "(-3, true, 0.1) [[1, 2], [3, 4]] 0xfffffffffffffffe",
        "   1.5|",
    ];
    assert_eq!(lines, expected);
    assert!(err.contains("to standard error: 0\n"), "{err}");
    assert!(!values::PTX.contains("standard"));
    Ok(())
}

#[gpu_kernel]
fn count(threads: usize) {
    let i = thread::global_x();
    if i < threads {
        println!(">{i} {}", 2 * i);
    }
}

#[test]
fn a_full_log_says_so_and_is_empty_afterwards() -> Result<()> {
    let (lines, err) = output_of("a_full_log_says_so_and_is_empty_afterwards", |device| {
        for threads in [50_000, 300] {
            count::launch(device, Grid::covering(threads), threads)?;
            device.synchronize()?;
        }
        Ok(())
    })?;
    let (first, second) = lines.split_at(count::kernels()[0].log_words / 3);
    let thread = |line: &String| {
        let i: usize = line.split(' ').next().unwrap().parse().unwrap();
        assert_eq!(*line, format!("{i} {}", 2 * i));
        i
    };
    assert!(first.iter().map(thread).all(|i| i < 50_000));
    let mut threads: Vec<_> = second.iter().map(thread).collect();
    threads.sort();
    assert_eq!(threads, Vec::from_iter(0..300));
    assert_eq!(err.matches("kernel `count` printed more").count(), 1);
    Ok(())
}
