//! The same bits on every run, on any stream, and in a graph.

use oxiblas::{
    AsStream, Buffer, Complex, Layout, Matrix, MatrixList, MatrixMut, Real, Result, Shape, Stream,
};
use oxiblas_suite::{narrow, same_bits};

use crate::harness::{GUARDED, Path, Product, Storage, Values};

crate::in_both_precisions!(
    repeats_give_the_same_bits,
    a_graph_gives_the_same_bits_and_outlives_its_inputs,
);

fn repeats_give_the_same_bits<T: Real>() -> Result<()> {
    let product = Product::random([40, 24, 35], 1);
    for path in Path::all::<T>() {
        let first = product.run::<T>(path, Storage::all(GUARDED))?;
        for _ in 0..3 {
            let again = product.run::<T>(path, Storage::all(GUARDED))?;
            assert!(same_bits(first.entries(), again.entries()), "{path:?}");
        }
    }
    Ok(())
}

fn a_graph_gives_the_same_bits_and_outlives_its_inputs<T: Real>() -> Result<()> {
    const N: usize = 12;
    let random = |seed| -> Vec<Complex<T>> {
        let values = Values::random([N, N, 1], seed);
        values.entries().iter().copied().map(narrow).collect()
    };
    let shape = Shape::new(N, N, Layout::ColMajor);
    let (zero, i) = (Complex::from(T::zero()), Complex::<T>::i());
    for path in Path::all::<T>() {
        let (device, stream) = (path.device, path.device.new_stream()?);
        let a = Matrix::from_slice(device, &random(1), N, N, Layout::RowMajor)?;
        let b = [2, 3].map(|seed| Buffer::from_slice(device, &random(seed)));
        let b = b.into_iter().collect::<Result<Vec<_>>>()?;
        let list = MatrixList::new(device, &b, shape)?;
        let mut c = Buffer::zeros(device, 2 * N * N)?;
        let mut alpha = Buffer::from_slice(device, &[i])?;
        let multiply = |stream: &Stream, alpha: &Buffer<_>, c: &mut Buffer<_>| {
            let c = MatrixMut::new(c, shape.batched(2, N * N))?;
            path.gemm(a.view(), list.view())
                .on(stream)
                .run(alpha, zero, c)
        };

        multiply(device.as_stream(), &alpha, &mut c)?;
        let direct = c.to_vec()?;
        assert!(direct.iter().all(|&z| z != zero), "{path:?}");
        stream.fill_zeros(&mut c)?;
        stream.fill_zeros(&mut alpha)?;
        let graph = stream.capture(|stream| multiply(stream, &alpha, &mut c))?;

        drop(list);
        drop((a, b));
        let _successors = [(); 4].map(|()| Buffer::from_slice(device, &random(9)));
        // A replay reads the scalar afresh.
        stream.upload(&[i], &mut alpha)?;
        graph.launch()?;
        assert!(same_bits(&c.to_vec()?, &direct), "{path:?}");
    }
    Ok(())
}
