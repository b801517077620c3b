use muster_messages::Rpc;

/// A call's method, and its encoded request.
pub(super) type Request = (&'static str, Vec<u8>);

pub(super) fn request<R: Rpc>(request: &R) -> Request {
    (R::METHOD, request.encode_to_vec())
}
