/// Iterators. Methods mean what they do in `std`, and compile to one counted loop.
///
/// An iterator finds each item from its position. So `rev`, `skip`, `step_by` and `zip` stand before
/// any `map`, and they, `take` and `enumerate` before any `filter`.
#[crate::gpu_module(device_only, track_caller)]
pub mod iter {
    /// What a range, `iter()` or an adapter gives.
    pub struct Iter<T> {
        /// The places before this one have been used up.
        used: usize,
        end: usize,
        item: impl Fn(usize) -> Option<T>,
        /// Finding an item runs none of the user's code, so it may be left out or reordered.
        direct: bool,
        /// Every place has an item.
        dense: bool,
    }

    fn direct<T>(end: usize, item: impl Fn(usize) -> T) -> Iter<T> {
        Iter {
            used: 0,
            end,
            item: |place| Some(item(place)),
            direct: true,
            dense: true,
        }
    }

    impl<T> Iter<T> {
        fn between(start: T, end: T) -> Self {
            let count = if start < end { end.abs_diff(start) } else { 0 };
            direct(count as usize, |place| start + place as T)
        }

        fn through(start: T, last: T) -> Self {
            let count = last.abs_diff(start) as usize;
            assert!(last < start || count < usize::MAX, "this range is too long");
            let count = if start <= last { count + 1 } else { 0 };
            direct(count, |place| start + place as T)
        }

        fn starting_at(start: T) -> Self {
            direct(usize::MAX, |place| start + place as T)
        }

        fn within(inclusive: bool, start: T, end: T, value: &T) -> bool {
            start <= *value
                && if inclusive {
                    *value <= end
                } else {
                    *value < end
                }
        }

        fn places(self) -> usize {
            self.end - self.used
        }

        fn at(self, place: usize) -> Option<T> {
            (self.item)(self.used + place)
        }

        /// An iterator of as many places, whose items are made from these and their places.
        fn adapted<U>(self, item: impl Fn(usize, Option<T>) -> Option<U>) -> Iter<U> {
            Iter {
                used: 0,
                end: self.places(),
                item: |place| item(place, self.at(place)),
                direct: self.direct,
                dense: self.dense,
            }
        }

        /// An iterator of `count` of these items, which `source` chooses.
        fn picked(self, count: usize, source: impl Fn(usize) -> usize) -> Self {
            const { assert!(self.direct, "put this before `map` and `filter`") };
            direct(count, |place| self.at(source(place)).unwrap())
        }

        pub fn len(self) -> usize {
            const { assert!(self.dense, "put this before `filter`") };
            self.places()
        }

        pub fn rev(self) -> Self {
            self.picked(self.places(), |place| self.places() - 1 - place)
        }

        pub fn skip(self, count: usize) -> Self {
            self.picked(self.places().saturating_sub(count), |place| place + count)
        }

        pub fn step_by(self, step: usize) -> Self {
            assert!(step != 0, "the step cannot be zero");
            self.picked(self.places().div_ceil(step), |place| place * step)
        }

        pub fn take(self, count: usize) -> Self {
            let end = self.used + self.len().min(count);
            Self { end, ..self }
        }

        pub fn enumerate(self) -> Iter<(usize, T)> {
            const { assert!(self.dense, "put this before `filter`") };
            self.adapted(|place, item| Some((place, item.unwrap())))
        }

        pub fn zip<I: IntoIterator>(self, other: I) -> Iter<(T, I::Item)> {
            let other = I::into_iter(other);
            let left = self.picked(self.places().min(other.len()), |place| place);
            let pairs = left.adapted(|place, item| Some((item.unwrap(), other.at(place).unwrap())));
            Iter {
                direct: other.direct,
                ..pairs
            }
        }

        pub fn map<U>(self, f: impl FnMut(T) -> U) -> Iter<U> {
            Iter {
                direct: false,
                ..self.adapted(|_, item| item.map(f))
            }
        }

        pub fn filter(self, keep: impl FnMut(&T) -> bool) -> Self {
            Self {
                direct: false,
                dense: false,
                ..self.adapted(|_, item| item.filter(keep))
            }
        }

        pub fn filter_map<U>(self, f: impl FnMut(T) -> Option<U>) -> Iter<U> {
            Iter {
                direct: false,
                dense: false,
                ..self.adapted(|_, item| item.and_then(f))
            }
        }

        pub fn for_each(self, f: impl FnMut(T)) {
            for item in self {
                f(item);
            }
        }

        pub fn fold<B>(self, mut total: B, f: impl FnMut(B, T) -> B) -> B {
            for item in self {
                total = f(total, item);
            }
            total
        }

        pub fn reduce(self, f: impl FnMut(T, T) -> T) -> Option<T> {
            self.fold(None, |total, item| {
                Some(total.map_or(item, |total| f(total, item)))
            })
        }

        pub fn count(self) -> usize {
            self.fold(0, |count, _| count + 1)
        }

        /// For integers, reals and complex numbers, as is `product`.
        pub fn sum<S>(self) -> S {
            self.fold(S::EMPTY_SUM, |sum, item| sum + item)
        }

        pub fn product<P>(self) -> P {
            self.fold(P::ONE, |product, item| product * item)
        }

        pub fn min(self) -> Option<T> {
            self.reduce(|least, item| if item < least { item } else { least })
        }

        pub fn max(self) -> Option<T> {
            self.reduce(|most, item| if item < most { most } else { item })
        }

        pub fn min_by(self, compare: impl FnMut(&T, &T) -> Ordering) -> Option<T> {
            self.reduce(|a, b| if compare(&a, &b).is_gt() { b } else { a })
        }

        pub fn max_by(self, compare: impl FnMut(&T, &T) -> Ordering) -> Option<T> {
            self.reduce(|a, b| if compare(&a, &b).is_gt() { a } else { b })
        }

        pub fn find_map<U>(&mut self, f: impl FnMut(T) -> Option<U>) -> Option<U> {
            let rest = *self;
            for place in 0..rest.places() {
                if let found @ Some(_) = rest.at(place).and_then(f) {
                    self.used = rest.used + place + 1;
                    return found;
                }
            }
            self.used = rest.end;
            None
        }

        pub fn find(&mut self, test: impl FnMut(&T) -> bool) -> Option<T> {
            self.find_map(|item| Some(item).filter(test))
        }

        pub fn position(&mut self, test: impl FnMut(T) -> bool) -> Option<usize> {
            let mut seen = 0;
            self.find_map(|item| {
                seen += 1;
                test(item).then_some(seen - 1)
            })
        }

        pub fn any(&mut self, test: impl FnMut(T) -> bool) -> bool {
            self.position(test).is_some()
        }

        pub fn all(&mut self, test: impl FnMut(T) -> bool) -> bool {
            !self.any(|item| !test(item))
        }
    }

    impl<T> Iter<&T> {
        pub fn copied(self) -> Iter<T> {
            self.adapted(|_, item| item.copied())
        }

        pub fn cloned(self) -> Iter<T> {
            self.adapted(|_, item| item.cloned())
        }
    }

    impl<T: Real> T {
        /// As in `std`, so that a sum of negative zeros keeps its sign.
        const EMPTY_SUM: T = -0.0;
    }

    impl<T: Real> Complex<T> {
        const EMPTY_SUM: Self = Self::ZERO;
    }

    impl<T: Integer> T {
        const EMPTY_SUM: T = 0;
        const ONE: T = 1;
    }

    impl<T> [T] {
        pub fn iter(&self) -> Iter<&T> {
            // SAFETY: an iterator asks only for places below its end.
            direct(self.len(), |place| unsafe { self.get_unchecked(place) })
        }

        pub fn iter_mut(&mut self) -> Iter<&mut T> {
            // SAFETY: as in `iter`.
            direct(self.len(), |place| unsafe { self.get_unchecked_mut(place) })
        }

        pub fn chunks(&self, size: usize) -> Iter<&[T]> {
            let part = |start: usize| &self[start..][..size.min(self.len() - start)];
            direct(self.len().div_ceil(size), |place| part(place * size))
        }

        pub fn chunks_exact(&self, size: usize) -> Iter<&[T]> {
            direct(self.len() / size, |place| &self[place * size..][..size])
        }

        pub fn chunks_exact_mut(&mut self, size: usize) -> Iter<&mut [T]> {
            direct(self.len() / size, |place| &mut self[place * size..][..size])
        }

        pub fn windows(&self, size: usize) -> Iter<&[T]> {
            assert!(size != 0, "a window cannot be empty");
            let count = self.len().saturating_sub(size - 1);
            direct(count, |place| &self[place..][..size])
        }
    }

    /// What `zip` and `for` take: iterators, arrays, and references to arrays and slices.
    pub trait IntoIterator {
        type Item;
    }

    impl<T> IntoIterator for Iter<T> {
        type Item = T;
        fn into_iter(self) -> Iter<T> {
            self
        }
    }

    impl<T, const N: usize> IntoIterator for [T; N] {
        type Item = T;
        fn into_iter(self) -> Iter<T> {
            self.iter().copied()
        }
    }

    impl<S: Sequence> IntoIterator for &S {
        type Item = &S::Element;
        fn into_iter(self) -> Iter<&S::Element> {
            self.iter()
        }
    }

    impl<S: Sequence> IntoIterator for &mut S {
        type Item = &mut S::Element;
        fn into_iter(self) -> Iter<&mut S::Element> {
            self.iter_mut()
        }
    }

    trait Sequence {
        type Element;
    }

    impl<T> Sequence for [T] {
        type Element = T;
    }

    impl<T, const N: usize> Sequence for [T; N] {
        type Element = T;
    }
}
