//! Hands freed memory back to the system.
//!
//! The C library keeps it for the thread that allocated it. So without this, stages that run one after another would
//! take the sum of their peaks.
#![allow(unsafe_code)]

/// Call it after a stage that has freed much.
pub(crate) fn give_back() {
    // SAFETY: it takes a number, and touches only memory that is free.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::malloc_trim(0)
    };
}
