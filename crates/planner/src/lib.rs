//! Simulate, plan and replay: the cores on a virtual clock.

pub mod replay;
