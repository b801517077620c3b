//! Tests the pool through its public interface.

#![cfg(test)]

mod backfill;
mod chance;
mod crowds;
mod exhaustive;
mod lifecycle;
mod lobby;
mod optional_rules;
mod properties;
mod regions;
mod strategies;
mod two_stage;
mod typed_rules;
