/// Slices, arrays and raw pointers. The compiler supplies the bodies marked `#[intrinsic]`.
#[crate::gpu_module(device_only, track_caller)]
pub mod primitive {
    /// The bytes of a `T` in memory.
    pub const fn size_of<T>() -> usize {
        // SAFETY: the pointer is not followed.
        unsafe { (0 as *const T).add(1) as usize }
    }

    /// The bits of `value` as a `U`. Each type is made of equally wide numbers, without padding.
    #[intrinsic]
    pub fn transmute<T, U>(value: T) -> U {}

    /// Whether `value` is known at compile time, so that a function can choose how to compute.
    #[intrinsic]
    pub fn is_constant<T: Integer>(value: T) -> bool {}

    /// Tells the compiler that `value <= limit`, from here to the end of the enclosing branch.
    ///
    /// # Safety
    /// It is so. Bounds checks are dropped on the strength of it.
    #[intrinsic]
    pub unsafe fn assume_at_most(value: usize, limit: usize) {}

    /// The `len` elements from `start` on.
    ///
    /// # Safety
    /// They are within one argument or allocation.
    #[intrinsic]
    pub unsafe fn slice_from_raw_parts<T>(start: *const T, len: usize) -> &mut [T] {}

    /// `f()`. If an assertion fails in it, or a fault ends one of its loops, the result is zero and
    /// the thread goes on, so that others which wait for it are not left waiting.
    #[intrinsic]
    pub fn contained<T>(f: impl FnOnce() -> T) -> T {}

    /// Swaps two values.
    pub fn swap<T>(a: &mut T, b: &mut T) {
        (*a, *b) = (*b, *a);
    }

    /// Puts `value` in `place`, and returns what was there.
    pub fn replace<T>(place: &mut T, mut value: T) -> T {
        swap(place, &mut value);
        value
    }

    /// What types have unless they say otherwise.
    #[fallback]
    impl<T> T {
        pub fn clone(&self) -> T {
            *self
        }

        pub fn into<U>(self) -> U {
            U::from(self)
        }
    }

    /// `Default::default()`, for numbers, `bool`, arrays, pairs, `Option`, and what derives or has it.
    pub struct Default;

    impl Default {
        pub fn default<T>() -> T {
            T::default()
        }
    }

    #[fallback]
    impl bool {
        pub fn default() -> bool {
            false
        }
    }

    #[fallback]
    impl<A, B> (A, B) {
        pub fn default() -> Self {
            (A::default(), B::default())
        }
    }

    #[fallback]
    impl<T, const N: usize> [T; N] {
        pub fn default() -> Self {
            [T::default(); N]
        }
    }

    impl<T> [T] {
        /// The number of elements.
        #[intrinsic]
        pub fn len(&self) -> usize {}

        /// Whether there are none.
        pub fn is_empty(&self) -> bool {
            self.len() == 0
        }

        /// The address of the first element.
        pub fn as_ptr(&self) -> *const T {
            self as *const T
        }

        /// The same, for writing.
        pub fn as_mut_ptr(&mut self) -> *mut T {
            self as *mut T
        }

        /// An element, with no check.
        ///
        /// # Safety
        /// `index < self.len()`.
        #[unchecked]
        pub unsafe fn get_unchecked(&self, index: usize) -> &T {
            &self[index]
        }

        /// The same, for writing.
        #[unchecked]
        pub unsafe fn get_unchecked_mut(&mut self, index: usize) -> &mut T {
            &mut self[index]
        }

        /// Exchanges two elements.
        pub fn swap(&mut self, a: usize, b: usize) {
            swap(&mut self[a], &mut self[b]);
        }

        /// The elements from `N * index` on, as one array: a wide access where that is aligned.
        pub fn chunk<const N: usize>(&self, index: usize) -> &[T; N] {
            // SAFETY: the check keeps the chunk inside the slice.
            unsafe {
                &*(self as *const [T; N])
                    .add(index)
                    .check_index(index, self.len() / N)
            }
        }

        /// The same, for writing.
        pub fn chunk_mut<const N: usize>(&mut self, index: usize) -> &mut [T; N] {
            // SAFETY: `self` may be written.
            unsafe { &mut *(self.chunk::<N>(index) as *mut [T; N]) }
        }
    }

    impl<T, const N: usize> [T; N] {
        /// `f` of each element, in order.
        pub fn map<U>(self, f: impl Fn(T) -> U) -> [U; N] {
            array::from_fn(|index| f(self[index]))
        }
    }

    impl<T> *const T {
        /// The pointer moved by `count` elements.
        ///
        /// # Safety
        /// It is followed only inside the memory that it came from.
        #[intrinsic]
        pub unsafe fn offset(self, count: isize) -> *const T {}

        /// The same, forwards.
        pub unsafe fn add(self, count: usize) -> *const T {
            self.offset(count as isize)
        }

        /// The pointer after a bounds check: if that fails, it reads zero and drops writes.
        #[intrinsic]
        pub fn check_index(self, index: usize, len: usize) -> *const T {}

        /// The pointer, with loads through the read-only cache.
        ///
        /// # Safety
        /// Nothing writes what it reads while the kernel runs.
        #[intrinsic]
        pub unsafe fn read_only(self) -> *const T {}
    }

    impl<T> *mut T {
        /// As for `*const T`.
        pub unsafe fn offset(self, count: isize) -> *mut T {
            (self as *const T).offset(count) as *mut T
        }

        /// As for `*const T`.
        pub unsafe fn add(self, count: usize) -> *mut T {
            self.offset(count as isize)
        }
    }
}
