//! Shorthands for errors on the user's tokens.

/// An error that underlines a piece of syntax.
macro_rules! error {
    ($tokens:expr, $($message:tt)*) => {
        syn::Error::new_spanned(&$tokens, format!($($message)*))
    };
}

/// Returns such an error.
macro_rules! bail {
    ($($arguments:tt)*) => {
        return Err($crate::diagnostic::error!($($arguments)*).into())
    };
}

pub(crate) use {bail, error};

/// A hint naming the candidate that `name` is most likely a slip for, or nothing.
pub fn did_you_mean<S: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = S>) -> String {
    let scored = candidates.into_iter().map(|candidate| {
        let candidate = candidate.as_ref().to_owned();
        (
            strsim::osa_distance(&name.to_lowercase(), &candidate.to_lowercase()),
            candidate,
        )
    });
    match scored.filter(|(_, candidate)| candidate != name).min() {
        Some((distance, best)) if distance <= name.len() / 3 => format!("; did you mean `{best}`?"),
        _ => String::new(),
    }
}
