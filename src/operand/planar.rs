//! The same placements for planar matrices: each plane is laid out as the [`Image`] is.

use oxiblas::planar::Part;
use oxiblas::{
    AsStream, Buffer, Complex, Complex64, Device, MatrixList, MatrixListMut, MatrixMut, MatrixRef,
    Op, PlanarMut, PlanarRef, Result, bf16, f16,
};

use super::{Batching, Image, Index, Stored, upload_repeated};

/// The type of a plane, with its conversions on the host.
pub trait Plane: Part + Send + Sync {
    /// Half the distance from 1 to the next value.
    const ROUNDOFF: f64;
    /// The nearest value.
    fn nearest(value: f32) -> Self;
    /// The same value as an `f32`.
    fn widen(self) -> f32;
}

macro_rules! planes {
    ($($type:ident from $nearest:path),*) => {$(
        impl Plane for $type {
            const ROUNDOFF: f64 = 1.0 / (1u32 << $type::MANTISSA_DIGITS) as f64;

            fn nearest(value: f32) -> Self {
                $nearest(value)
            }

            fn widen(self) -> f32 {
                self.into()
            }
        }
    )*};
}

planes!(f16 from f16::from_f32, bf16 from bf16::from_f32, f32 from f32::from);

/// An [`Image`] and its copy on a device, in two planes of `P`.
pub struct PlanarOperand<P: Plane> {
    /// What was uploaded, after rounding to `P`.
    pub image: Image<f32>,
    planes: [Vec<Buffer<P>>; 2],
    device: Device,
}

impl<P: Plane> PlanarOperand<P> {
    /// Rounds and uploads `image`. The planes of a strided batch are in one buffer each.
    pub fn new(device: &Device, mut image: Image<f32>) -> Result<Self> {
        for z in &mut image.elements {
            *z = Complex::new(P::nearest(z.re).widen(), P::nearest(z.im).widen());
        }
        let planes = [image.allocate(device)?, image.allocate(device)?];
        let mut operand = Self {
            image,
            planes,
            device: device.clone(),
        };
        operand.restore()?;
        Ok(operand)
    }

    /// Uploads the image again, over whatever has been written since.
    pub fn restore(&mut self) -> Result<()> {
        for (plane, buffers) in self.planes.iter_mut().enumerate() {
            let part = |z: &Complex<f32>| P::nearest([z.re, z.im][plane]);
            let parts = Vec::from_iter(self.image.elements.iter().map(part));
            upload_repeated(&parts, buffers, self.device.as_stream())?;
        }
        Ok(())
    }

    /// An entry of the image.
    pub fn get(&self, index: Index) -> Complex64 {
        crate::widen(self.image.get(index))
    }

    /// What the device holds now.
    pub fn download(&self) -> Result<Image<f32>> {
        let plane = |buffers: &[Buffer<P>]| {
            buffers
                .iter()
                .map(Buffer::to_vec)
                .collect::<Result<Vec<_>>>()
        };
        let (re, im) = (
            plane(&self.planes[0])?.concat(),
            plane(&self.planes[1])?.concat(),
        );
        let join = |(re, im): (P, P)| Complex::new(re.widen(), im.widen());
        let elements = re.into_iter().zip(im).map(join).collect();
        Ok(Image {
            elements,
            ..self.image
        })
    }

    /// One entry, as the device holds it now.
    pub fn download_entry(&self, index: Index) -> Result<Complex<f32>> {
        let (position, piece) = (self.image.position(index), self.planes[0][0].len());
        let element = position % piece;
        let [re, im] = (self.planes.each_ref())
            .map(|buffers| buffers[position / piece].slice(element..=element)?.to_vec());
        Ok(self
            .image
            .transform(Complex::new(re?[0].widen(), im?[0].widen())))
    }

    /// For each buffer, the device addresses of the two planes of its first matrix.
    pub fn addresses(&self) -> Vec<[u64; 2]> {
        let before = (self.image.placement.before * size_of::<P>()) as u64;
        let pairs = self.planes[0].iter().zip(&self.planes[1]);
        pairs
            .map(|pair| <[_; 2]>::from(pair).map(|buffer| buffer.as_slice().address() + before))
            .collect()
    }

    /// Borrows the operand for reading.
    pub fn input(&self) -> Result<PlanarInput<'_, P>> {
        let (shape, placement) = (self.image.shape, self.image.placement);
        let [re, im] = self.planes.each_ref().map(|buffers| -> Result<_> {
            let slices = buffers
                .iter()
                .map(|buffer| buffer.slice(placement.before..));
            let slices = slices.collect::<Result<Vec<_>>>()?;
            Ok(match placement.batching {
                Batching::Strided(_) => Stored::Strided(MatrixRef::new(slices[0], shape)?),
                Batching::List => {
                    Stored::List(MatrixList::new(&self.device, slices, shape.batched(1, 0))?)
                }
            })
        });
        Ok(PlanarInput([re?, im?], placement.op))
    }

    /// Borrows the operand, whose operation must be none, for writing.
    pub fn output(&mut self) -> Result<PlanarOutput<'_, P>> {
        let (shape, placement) = (self.image.shape, self.image.placement);
        assert_eq!(placement.op, Op::N);
        let [re, im] = self.planes.each_mut().map(|buffers| -> Result<_> {
            let slices = buffers
                .iter_mut()
                .map(|buffer| buffer.slice_mut(placement.before..));
            let mut slices = slices.collect::<Result<Vec<_>>>()?;
            Ok(match placement.batching {
                Batching::Strided(_) => Stored::Strided(MatrixMut::new(slices.remove(0), shape)?),
                Batching::List => Stored::List(MatrixListMut::new(
                    &self.device,
                    slices,
                    shape.batched(1, 0),
                )?),
            })
        });
        Ok(PlanarOutput([re?, im?]))
    }
}

/// A planar operand that is borrowed for reading.
pub struct PlanarInput<'a, P: Plane>([Stored<MatrixRef<'a, P>, MatrixList<'a, P>>; 2], Op);

impl<P: Plane> PlanarInput<'_, P> {
    /// The operand, with its operation applied.
    pub fn view(&self) -> PlanarRef<'_, P> {
        let [re, im] = self.0.each_ref().map(|plane| match plane {
            Stored::Strided(view) => *view,
            Stored::List(list) => list.view(),
        });
        PlanarRef::new(re, im)
            .expect("the planes have one shape")
            .apply(self.1)
    }
}

/// A planar operand that is borrowed for writing.
pub struct PlanarOutput<'a, P: Plane>([Stored<MatrixMut<'a, P>, MatrixListMut<'a, P>>; 2]);

impl<P: Plane> PlanarOutput<'_, P> {
    /// The operand.
    pub fn view_mut(&mut self) -> PlanarMut<'_, P> {
        let [re, im] = self.0.each_mut().map(|plane| match plane {
            Stored::Strided(view) => view.reborrow(),
            Stored::List(list) => list.view_mut(),
        });
        PlanarMut::new(re, im).expect("the planes have one shape")
    }
}
