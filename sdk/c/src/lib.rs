//! The functions that `muster.h` declares, where their contracts stand.
//!
//! The C SDK passes messages as structs. The C# and Python SDKs pass them encoded.

#![allow(clippy::missing_safety_doc, reason = "the header states what the caller owes")]

mod handle;
mod structs;

use std::ffi::{CStr, c_char, c_void};
use std::ptr::null;
use std::time::Duration;

use bytes::Bytes;
use muster_client::v1::Reason;
use muster_client::{Error, PolledClient};
use muster_messages::sdk::v1::{Answer, ClientEvent, Config};
use prost::Message;
use prost_reflect::{DynamicMessage, MessageDescriptor, MethodDescriptor};

use self::handle::{Fault, Handle, State, guard};
use self::structs::Span;

fn invalid(cause: impl ToString) -> Error {
    Error::new(Reason::InvalidRequest, cause)
}

/// Writes a result where the caller wants it, if anywhere.
unsafe fn give<T>(place: *mut T, value: T) {
    if !place.is_null() {
        // SAFETY: The caller has room for it.
        unsafe { place.write(value) };
    }
}

unsafe fn text<'a>(text: *const c_char) -> Result<&'a str, Error> {
    // SAFETY: The caller's strings end with a zero.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) });
    text.unwrap_or_default().to_str().map_err(|_| invalid("a string is not UTF-8"))
}

impl State {
    fn open(&mut self, config: Bytes) -> Result<(), Error> {
        self.client = Some(PolledClient::open(Config::decode(config).map_err(invalid)?)?);
        Ok(())
    }

    fn poll(&mut self, call: u64, timeout_ms: u32) -> Result<Option<ClientEvent>, Error> {
        self.events.reset();
        let patience = Duration::from_millis(timeout_ms.into());
        self.client()?.poll((call != 0).then_some(call), patience)
    }

    fn find(&self, method: &str) -> Result<MethodDescriptor, Error> {
        self.schema().call(method).ok_or_else(|| invalid(format!("no such method: {method:?}")))
    }
}

fn decode(of: MessageDescriptor, message: &[u8]) -> Result<DynamicMessage, Error> {
    DynamicMessage::decode(of, message).map_err(invalid)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_open_encoded(handle: *mut Handle, config: Span) -> *const Fault {
    // SAFETY: The header asks for a writable handle and a readable span.
    unsafe {
        Handle::fill(handle);
        guard(handle, |state| state.open(config.to_bytes()?))
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_open_struct(
    handle: *mut Handle,
    config: *const c_void,
    fingerprint: u32,
) -> *const Fault {
    // SAFETY: The fingerprint shows that the caller's struct is laid out as this library expects.
    unsafe {
        Handle::fill(handle);
        guard(handle, |state| {
            if fingerprint != state.schema().fingerprint() {
                return Err(invalid("muster.h and the library are of different releases"));
            }
            state.open(structs::encode(&state.schema().own("Config"), config)?)
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_close(handle: *mut Handle) -> *const Fault {
    // SAFETY: The header asks for a handle that no other thread is using.
    unsafe { Handle::close(handle) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_start_encoded(
    handle: *mut Handle,
    method: *const c_char,
    request: Span,
    call: *mut u64,
) -> *const Fault {
    // SAFETY: The header asks for pointers that are valid or null.
    unsafe {
        give(call, 0);
        guard(handle, |state| {
            give(call, state.client()?.start_call(text(method)?, request.to_bytes()?)?);
            Ok(())
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_start_struct(
    handle: *mut Handle,
    method: *const c_char,
    request: *const c_void,
    call: *mut u64,
) -> *const Fault {
    // SAFETY: The header's typed functions give each method its own struct.
    unsafe {
        give(call, 0);
        guard(handle, |state| {
            let request = structs::encode(&state.find(text(method)?)?.input(), request)?;
            give(call, state.client()?.start_call(text(method)?, request)?);
            Ok(())
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_local_encoded(
    handle: *mut Handle,
    method: *const c_char,
    request: Span,
    response: *mut Span,
) -> *const Fault {
    // SAFETY: The header asks for pointers that are valid or null.
    unsafe {
        give(response, Span::EMPTY);
        guard(handle, |state| {
            let encoded = state.client()?.local_call(text(method)?, request.to_bytes()?)?;
            give(response, Span::copy(&encoded, &state.results));
            Ok(())
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_local_struct(
    handle: *mut Handle,
    method: *const c_char,
    request: *const c_void,
    response: *mut *const c_void,
) -> *const Fault {
    // SAFETY: The header's typed functions give each method its own structs.
    unsafe {
        give(response, null());
        guard(handle, |state| {
            let call = state.find(text(method)?)?;
            let request = structs::encode(&call.input(), request)?;
            let encoded = state.client()?.local_call(text(method)?, request)?;
            give(response, structs::lay_out(&decode(call.output(), &encoded)?, &state.results));
            Ok(())
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_poll_encoded(
    handle: *mut Handle,
    call: u64,
    timeout_ms: u32,
    event: *mut Span,
) -> *const Fault {
    // SAFETY: The header asks for pointers that are valid or null.
    unsafe {
        give(event, Span::EMPTY);
        guard(handle, |state| {
            let encoded = state.poll(call, timeout_ms)?.unwrap_or_default().encode_to_vec();
            give(event, Span::copy(&encoded, &state.events));
            Ok(())
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_poll_struct(
    handle: *mut Handle,
    call: u64,
    timeout_ms: u32,
    event: *mut *const c_void,
) -> *const Fault {
    // SAFETY: The header asks for pointers that are valid or null.
    unsafe {
        give(event, null());
        guard(handle, |state| {
            if let Some(next) = state.poll(call, timeout_ms)? {
                let next = decode(state.schema().own("ClientEvent"), &next.encode_to_vec())?;
                give(event, structs::lay_out(&next, &state.events));
            }
            Ok(())
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_response_struct(
    handle: *mut Handle,
    method: *const c_char,
    answer: *const c_void,
) -> *const c_void {
    let mut response = null();
    // SAFETY: The header asks for an answer that is null or of the last event.
    unsafe {
        guard(handle, |state| {
            let answer = structs::encode(&state.schema().own("Answer"), answer)?;
            let answer = Answer::decode(answer).map_err(invalid)?;
            if answer.method == text(method)? && answer.error.is_none() {
                let message = decode(state.find(&answer.method)?.output(), &answer.response)?;
                response = structs::lay_out(&message, &state.events);
            }
            Ok(())
        });
    }
    response
}
