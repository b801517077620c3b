//! The handle that a game holds, and the guard around every use of it.
//!
//! The game owns the handle's memory, so a stale handle can be told without a global table.

use std::cell::OnceCell;
use std::ffi::{CStr, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{null, null_mut};

use bumpalo::Bump;
use muster_client::v1::{CallError, Reason};
use muster_client::{Error, PolledClient};
use muster_sdk_schema::Schema;

use crate::structs::c_string;

/// This is `MusterClient`.
#[repr(C)]
pub struct Handle {
    state: *mut State,
    /// This is the handle's own address. A copy would outlive a close, so it is stale from the start.
    own: *const Handle,
}

/// This is `MusterCallError`.
#[repr(C)]
pub struct Fault {
    reason: i32,
    message: *const c_char,
    retry_after_ms: *const u64,
}

#[derive(Default)]
pub(crate) struct State {
    /// A client that failed to open, or has panicked, has none.
    pub(crate) client: Option<PolledClient>,
    schema: OnceCell<Schema>,
    /// This holds the last event, until the next poll.
    pub(crate) events: Bump,
    /// This holds the last call's response or error, until the next call has read its request.
    pub(crate) results: Bump,
    earlier_results: Bump,
}

const STALE: &Fault = &Fault::fixed(Reason::InvalidRequest, c"the client is closed, or is a copy");
const PANICKED: &Fault = &Fault::fixed(Reason::Unspecified, c"the client has failed: close it");

impl Fault {
    const fn fixed(reason: Reason, message: &'static CStr) -> Self {
        Self { reason: reason as i32, message: message.as_ptr(), retry_after_ms: null() }
    }

    fn new(error: CallError, arena: &Bump) -> *const Self {
        let retry_after_ms = error.retry_after_ms.map_or(null(), |delay| arena.alloc(delay));
        let message = c_string(&error.message, arena);
        arena.alloc(Self { reason: error.reason, message, retry_after_ms })
    }
}

impl State {
    pub(crate) fn client(&mut self) -> Result<&mut PolledClient, Error> {
        let broken = || Error::new(Reason::InvalidRequest, "the client has failed: close it");
        self.client.as_mut().ok_or_else(broken)
    }

    pub(crate) fn schema(&self) -> &Schema {
        self.schema.get_or_init(Schema::default)
    }
}

impl Handle {
    /// The handle must be writable or null. What it held before is not read.
    pub(crate) unsafe fn fill(handle: *mut Self) {
        if !handle.is_null() {
            // SAFETY: It is writable.
            unsafe { handle.write(Self { state: Box::into_raw(Box::default()), own: handle }) };
        }
    }

    /// The handle must be readable or null.
    unsafe fn state(handle: *const Self) -> Option<*mut State> {
        // SAFETY: It is readable.
        let Self { state, own } = *unsafe { handle.as_ref() }?;
        (own == handle && !state.is_null()).then_some(state)
    }

    /// The handle must be writable or null, and no other thread may be using it.
    pub(crate) unsafe fn close(handle: *mut Self) -> *const Fault {
        // SAFETY: A handle that is not stale owns its state, and is made stale before that is freed.
        let state = unsafe {
            let Some(state) = Self::state(handle) else { return STALE };
            handle.write(Self { state: null_mut(), own: null() });
            Box::from_raw(state)
        };
        catch_unwind(AssertUnwindSafe(|| drop(state))).map_or(PANICKED, |()| null())
    }
}

/// Runs `work` on a handle's state, and gives its error or null. No panic gets out.
///
/// The handle must be readable or null, and no other thread may be using it.
pub(crate) unsafe fn guard(
    handle: *mut Handle,
    work: impl FnOnce(&mut State) -> Result<(), Error>,
) -> *const Fault {
    // SAFETY: A handle that is not stale owns its state.
    let Some(state) = (unsafe { Handle::state(handle).map(|state| &mut *state) }) else {
        return STALE;
    };
    // A request may point into the last response, so that is kept for one more call.
    std::mem::swap(&mut state.results, &mut state.earlier_results);
    state.results.reset();
    match catch_unwind(AssertUnwindSafe(|| work(state))) {
        Ok(Ok(())) => null(),
        Ok(Err(error)) => Fault::new(error.into(), &state.results),
        Err(_) => {
            _ = catch_unwind(AssertUnwindSafe(|| state.client = None));
            PANICKED
        }
    }
}

#[cfg(test)]
mod tests {
    use std::mem::MaybeUninit;

    use muster_messages::sdk::v1::Config;

    use super::*;

    #[test]
    fn a_panic_becomes_an_error_and_the_client_can_still_be_closed() {
        let config = Config { gateways: vec!["http://127.0.0.1:1".into()], ..Config::default() };
        let mut place = MaybeUninit::uninit();
        let handle = place.as_mut_ptr();
        // SAFETY: The handle is filled first, and each error is read before the next call.
        unsafe {
            let message = |fault: *const Fault| CStr::from_ptr((*fault).message);
            Handle::fill(handle);
            let open = |state: &mut State| {
                PolledClient::open(config).map(|client| state.client = Some(client))
            };
            assert!(guard(handle, open).is_null());
            assert_eq!(message(guard(handle, |_| panic!())), c"the client has failed: close it");
            let later = guard(handle, |state| state.client().map(drop));
            assert_eq!(message(later), c"the client has failed: close it");
            assert!(Handle::close(handle).is_null());
        }
    }
}
