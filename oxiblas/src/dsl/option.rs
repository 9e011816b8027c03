/// `Option`. Methods mean what they do in `std`.
///
/// A value that is absent is zero. References have no zero, so an `Option` of one comes from
/// methods such as `get` and `then_some`, and never from `None`.
#[crate::gpu_module(device_only, track_caller)]
pub mod option {
    /// `Some(value)` or `None`.
    pub struct Option<T> {
        is_some: bool,
        value: T,
    }

    impl<T> Option<T> {
        pub const None: Self = {
            let value: T;
            false.then_some(value)
        };

        pub fn Some(value: T) -> Self {
            true.then_some(value)
        }

        pub fn default() -> Self {
            None
        }

        pub fn is_some(self) -> bool {
            self.is_some
        }

        pub fn is_none(self) -> bool {
            !self.is_some
        }

        pub fn is_some_and(self, test: impl FnOnce(T) -> bool) -> bool {
            self.is_some && test(self.value)
        }

        pub fn is_none_or(self, test: impl FnOnce(T) -> bool) -> bool {
            !self.is_some || test(self.value)
        }

        /// `expect("..")` calls this too.
        pub fn unwrap(self) -> T {
            assert!(self.is_some, "this unwraps `None`");
            self.value
        }

        pub fn unwrap_or(self, default: T) -> T {
            if self.is_some { self.value } else { default }
        }

        pub fn unwrap_or_else(self, default: impl FnOnce() -> T) -> T {
            if self.is_some { self.value } else { default() }
        }

        pub fn unwrap_or_default(self) -> T {
            self.unwrap_or_else(|| T::default())
        }

        pub fn map<U>(self, f: impl FnOnce(T) -> U) -> Option<U> {
            self.and_then(|value| Some(f(value)))
        }

        pub fn map_or<U>(self, default: U, f: impl FnOnce(T) -> U) -> U {
            if self.is_some { f(self.value) } else { default }
        }

        pub fn and_then<U>(self, f: impl FnOnce(T) -> Option<U>) -> Option<U> {
            if self.is_some { f(self.value) } else { None }
        }

        pub fn filter(self, keep: impl FnOnce(&T) -> bool) -> Self {
            (self.is_some && keep(&self.value)).then_some(self.value)
        }

        pub fn or(self, other: Self) -> Self {
            if self.is_some { self } else { other }
        }

        pub fn take(&mut self) -> Self {
            replace(self, None)
        }

        pub fn eq(&self, other: &Self) -> bool {
            self.is_some == other.is_some && (!self.is_some || self.value == other.value)
        }
    }

    impl<T> Option<&T> {
        pub fn copied(self) -> Option<T> {
            self.is_some.then_some(*self.value)
        }

        pub fn cloned(self) -> Option<T> {
            self.map(|value| value.clone())
        }
    }

    impl bool {
        pub fn then_some<T>(self, value: T) -> Option<T> {
            Option {
                is_some: self,
                value,
            }
        }

        pub fn then<T>(self, f: impl FnOnce() -> T) -> Option<T> {
            if self { Some(f()) } else { None }
        }
    }

    impl<T: Integer> T {
        pub fn checked_add(self, other: T) -> Option<T> {
            (self + other == self.saturating_add(other)).then_some(self + other)
        }

        pub fn checked_add_signed(self, other: T::Signed) -> Option<T> {
            let sum = self + other as T;
            ((sum < self) == (other < 0)).then_some(sum)
        }

        pub fn checked_sub(self, other: T) -> Option<T> {
            (self - other == self.saturating_sub(other)).then_some(self - other)
        }

        pub fn checked_div(self, divisor: T) -> Option<T> {
            let overflows = T::MIN < 0 && self == T::MIN && divisor == !0;
            (divisor != 0 && !overflows).then(|| self / divisor)
        }

        pub fn checked_mul(self, other: T) -> Option<T> {
            let product = self * other;
            (other == 0 || product.checked_div(other) == Some(self)).then_some(product)
        }
    }
}
