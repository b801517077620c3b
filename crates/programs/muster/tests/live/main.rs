//! The real programs, over real sockets on loopback.

#![cfg(test)]
#![cfg(unix)]

mod accounts;
mod admission;
mod allocators;
mod arena_page;
mod backend;
mod browser;
mod cheating;
mod chromium;
mod commands;
mod console;
mod deletion;
mod fair_ratings;
mod friends;
mod guards;
mod harness;
mod ladder;
mod limits;
mod load;
mod lobby;
mod logs;
mod machine;
mod messages;
mod monitoring;
mod overload;
mod own_game;
mod own_load;
mod postgres;
mod raw;
mod regions;
mod relay;
mod searches;
mod seats;
mod socket;
mod support;
mod table;
mod tls;
mod transports;
mod typed_rules;
mod whole_way;
mod wrong_values;
