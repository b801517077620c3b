//! The client core as WebAssembly. It imports nothing, and each instance is one client.
//!
//! The driver writes a `Step` into [`muster_buffer`], calls [`muster_step`], and reads the `StepResult`
//! from [`muster_result`].

mod machine;
mod sockets;

use std::cell::RefCell;

use bytes::Bytes;
use muster_messages::sdk::v1::Step;
use prost::Message;

use self::machine::Machine;

thread_local! {
    static BUFFER: RefCell<Vec<u8>> = RefCell::default();
    static MACHINE: RefCell<Option<Machine>> = RefCell::default();
}

/// Makes room for a step of this many bytes.
#[unsafe(no_mangle)]
pub extern "C" fn muster_buffer(length: usize) -> *mut u8 {
    BUFFER.set(vec![0; length]);
    BUFFER.with_borrow_mut(|buffer| buffer.as_mut_ptr())
}

/// Gives the length of the result.
#[unsafe(no_mangle)]
pub extern "C" fn muster_step() -> usize {
    let step = Step::decode(Bytes::from(BUFFER.take())).expect("the driver encodes its steps");
    BUFFER.set(MACHINE.with_borrow_mut(|machine| machine::step(machine, step)).encode_to_vec());
    BUFFER.with_borrow(Vec::len)
}

#[unsafe(no_mangle)]
pub extern "C" fn muster_result() -> *const u8 {
    BUFFER.with_borrow(|buffer| buffer.as_ptr())
}
