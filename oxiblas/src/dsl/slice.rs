/// More methods of slices and arrays. They mean what they do in `std`.
#[crate::gpu_module(device_only, track_caller)]
pub mod slice {
    /// `place`, which reads zero and drops writes unless `exists` holds.
    #[intrinsic]
    fn only_if<T>(place: &mut T, exists: bool) -> &mut T {}

    /// The same, for reading.
    #[intrinsic]
    fn seen_only_if<T>(place: &T, exists: bool) -> &T {}

    impl<T> [T] {
        pub fn get(&self, index: usize) -> Option<&T> {
            let exists = index < self.len();
            // SAFETY: the reference touches no memory unless the element exists.
            exists.then_some(seen_only_if(unsafe { self.get_unchecked(index) }, exists))
        }

        pub fn get_mut(&mut self, index: usize) -> Option<&mut T> {
            let exists = index < self.len();
            // SAFETY: as in `get`.
            exists.then_some(only_if(unsafe { self.get_unchecked_mut(index) }, exists))
        }

        pub fn first(&self) -> Option<&T> {
            self.get(0)
        }

        pub fn last(&self) -> Option<&T> {
            self.get(self.len() - 1)
        }

        pub fn split_at(&self, middle: usize) -> (&[T], &[T]) {
            (&self[..middle], &self[middle..])
        }

        pub fn split_at_mut(&mut self, middle: usize) -> (&mut [T], &mut [T]) {
            (&mut self[..middle], &mut self[middle..])
        }

        pub fn contains(&self, wanted: &T) -> bool {
            self.iter().any(|item| item == wanted)
        }

        pub fn fill(&mut self, value: T) {
            for item in self {
                *item = value;
            }
        }

        pub fn copy_from_slice(&mut self, source: &[T]) {
            assert!(self.len() == source.len(), "the slices differ in length");
            for (item, value) in self.iter_mut().zip(source) {
                *item = *value;
            }
        }

        pub fn reverse(&mut self) {
            for index in 0..self.len() / 2 {
                self.swap(index, self.len() - 1 - index);
            }
        }
    }
}
