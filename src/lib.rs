//! Test support shared by the tests and the benchmark.
