//! The calls about the staff and their tokens.

use muster_gateway_core::staff::{Member, Role, Staff};
use muster_messages::admin::v1 as pb;
use muster_model::Refusal;
use muster_model::wire::{invalid, parse};
use muster_records::Setting;
use muster_secrets::new_token;
use muster_types::StaffName;

use super::METHODS;
use super::calls::By;
use crate::Node;

/// This tells a leaked token from others, and keeps it from starting as a flag does.
const TOKEN_PREFIX: &str = "muster-staff-";

fn to_wire(role: Role) -> i32 {
    i32::from(match role {
        Role::Viewer => pb::Role::Viewer,
        Role::Support => pb::Role::Support,
        Role::Admin => pb::Role::Admin,
    })
}

pub(super) async fn describe_caller(
    _: &Node,
    By(operator, _): By<pb::GetCallerRequest>,
) -> Result<pb::GetCallerResponse, Refusal> {
    let allowed = METHODS.iter().filter(|method| operator.role.includes(method.role));
    let methods = allowed.map(|method| method.name.into()).collect();
    Ok(pb::GetCallerResponse { name: operator.name, role: to_wire(operator.role), methods })
}

pub(super) async fn list(
    node: &Node,
    _: pb::ListStaffRequest,
) -> Result<pb::ListStaffResponse, Refusal> {
    let (_, staff) = node.read(|store| Setting::Staff.read::<Staff>(store)).await?;
    let member = |(name, member): (&StaffName, &Member)| pb::StaffMember {
        name: name.to_string(),
        role: to_wire(member.role),
        added_at_ms: member.added_at.0,
    };
    Ok(pb::ListStaffResponse { staff: staff.members().iter().map(member).collect() })
}

pub(super) async fn add(
    node: &Node,
    request: pb::AddStaffRequest,
) -> Result<pb::AddStaffResponse, Refusal> {
    let name: StaffName = parse("name", &request.name)?;
    let role = match request.role() {
        pb::Role::Viewer => Role::Viewer,
        pb::Role::Support => Role::Support,
        pb::Role::Admin => Role::Admin,
        pb::Role::Unspecified => return Err(invalid("role", "it is viewer, support or admin")),
    };
    let random = new_token().map_err(|cause| Refusal::Unavailable(cause.to_string().into()))?;
    let token = format!("{TOKEN_PREFIX}{random}");
    let response = pb::AddStaffResponse { token: token.clone() };
    let add = move |staff: &mut Staff, now| staff.add(now, name.clone(), role, &token);
    node.shared.edit(Setting::Staff, add).await.map(|()| response)
}

pub(super) async fn remove(
    node: &Node,
    request: pb::RemoveStaffRequest,
) -> Result<pb::RemoveStaffResponse, Refusal> {
    let name = parse("name", &request.name)?;
    node.shared.edit(Setting::Staff, move |staff: &mut Staff, _| staff.remove(&name)).await?;
    Ok(pb::RemoveStaffResponse {})
}
