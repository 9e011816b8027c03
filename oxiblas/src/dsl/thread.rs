/// Where the running thread is.
#[crate::gpu_module(device_only, track_caller)]
pub mod thread {
    fn along(axis: usize, register: u32) -> usize {
        let (position, count) = (register as usize, block::size()[axis]);
        // SAFETY: the kernel can be launched with no other block.
        unsafe { assume_at_most(position, count - 1) };
        if count == 1 { 0 } else { position }
    }

    /// Its position in its block along x.
    pub fn x() -> usize {
        // SAFETY: it reads a special register.
        along(0, unsafe { ptx!("mov.u32 {out}, %tid.x;", pure) })
    }

    /// Along y.
    pub fn y() -> usize {
        // SAFETY: it reads a special register.
        along(1, unsafe { ptx!("mov.u32 {out}, %tid.y;", pure) })
    }

    /// Along z.
    pub fn z() -> usize {
        // SAFETY: it reads a special register.
        along(2, unsafe { ptx!("mov.u32 {out}, %tid.z;", pure) })
    }

    /// Its number in its block, with x counting fastest.
    pub fn index() -> usize {
        let [width, height, _] = block::size();
        x() + width * (y() + height * z())
    }

    /// Its position in the grid along x.
    pub fn global_x() -> usize {
        block::x() * block::size()[0] + x()
    }

    /// Along y.
    pub fn global_y() -> usize {
        block::y() * block::size()[1] + y()
    }

    /// Along z.
    pub fn global_z() -> usize {
        block::z() * block::size()[2] + z()
    }
}
