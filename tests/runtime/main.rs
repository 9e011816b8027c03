//! Devices, memory, streams, graphs and launches.

mod devices;
mod faults;
mod graphs;
mod kernels;
mod launches;
mod memory;
mod streams;
mod tensor_maps;
mod threads;
mod views;
mod workspace;

/// Requires that a result is an error of this form, and gives its message.
macro_rules! refused {
    ($result:expr, $error:pat) => {
        match $result {
            Err(error) => {
                assert!(matches!(error, $error), "another error: {error:?}");
                error.to_string()
            }
            Ok(_) => panic!("`{}` succeeded", stringify!($result)),
        }
    };
}

use refused;
