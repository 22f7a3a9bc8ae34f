//! Every test that drives the built binary. They form one test binary, which is linked once.

#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking, as the test does")]
#![cfg_attr(windows, allow(dead_code, unused_imports, reason = "some helpers serve only the tests for Unix"))]

mod cases;
mod support;
