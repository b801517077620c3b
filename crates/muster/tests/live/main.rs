//! The real programs, over real sockets on loopback.

#![cfg(test)]
#![cfg(unix)]

mod admission;
mod guards;
mod harness;
mod lobby;
mod own_game;
mod whole_way;
