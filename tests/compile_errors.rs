//! Each mistake in `ui/` gives one message, on the user's tokens.

#[test]
fn mistakes_are_explained() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
