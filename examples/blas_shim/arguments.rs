//! Fortran's arguments, each checked under its number in the routine's list.

use std::ffi::{c_char, c_int};

use libloading::os::unix::Library;
use oxiblas::{Op, Uplo};

pub enum Failure {
    /// The argument with this number, from 1, is not allowed.
    Argument(c_int),
    Device(oxiblas::Error),
}

pub type Result<T = ()> = std::result::Result<T, Failure>;

impl From<oxiblas::Error> for Failure {
    fn from(error: oxiblas::Error) -> Self {
        Self::Device(error)
    }
}

impl Failure {
    /// Returns only if the program's own `xerbla` does.
    pub fn report(self, symbol: &str) {
        type Xerbla = unsafe extern "C" fn(*const c_char, *const c_int, usize);
        let name = format!("{:<6}", symbol.trim_end_matches('_').to_uppercase());
        let message = match self {
            Self::Device(error) => error.to_string(),
            // Looked up now, so that the library also loads into programs that have none.
            // SAFETY: this is its signature, with the hidden length of the name last.
            Self::Argument(number) => match unsafe { Library::this().get::<Xerbla>(b"xerbla_") } {
                // SAFETY: both addresses are valid during the call.
                Ok(xerbla) => return unsafe { xerbla(name.as_ptr().cast(), &number, name.len()) },
                Err(_) => format!("argument {number} has an illegal value"),
            },
        };
        eprintln!("oxiblas: {}: {message}", name.trim_end());
        std::process::exit(1);
    }
}

/// The first character of a string.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Letter(u8);

impl Letter {
    pub fn choice<T: Copy>(self, number: c_int, choices: &[(u8, T)]) -> Result<T> {
        let found = choices
            .iter()
            .find(|choice| choice.0.eq_ignore_ascii_case(&self.0));
        Ok(found.ok_or(Failure::Argument(number))?.1)
    }

    pub fn op(self, number: c_int) -> Result<Op> {
        self.choice(number, &[(b'N', Op::N), (b'T', Op::T), (b'C', Op::C)])
    }

    pub fn uplo(self, number: c_int) -> Result<Uplo> {
        self.choice(number, &[(b'U', Uplo::Upper), (b'L', Uplo::Lower)])
    }
}

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Integer(c_int);

impl Integer {
    pub fn at_least(self, number: c_int, least: usize) -> Result<usize> {
        let value = usize::try_from(self.0).ok().filter(|&value| value >= least);
        value.ok_or(Failure::Argument(number))
    }

    pub fn size(self, number: c_int) -> Result<usize> {
        self.at_least(number, 0)
    }

    pub fn increment(self, number: c_int) -> Result<isize> {
        match self.0 {
            0 => Err(Failure::Argument(number)),
            increment => Ok(increment as isize),
        }
    }
}
