//! The people who run a cluster, and what each of them may do.

use std::collections::BTreeMap;

use muster_model::Refusal;
use muster_types::{StaffName, Timestamp};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const MAX_MEMBERS: usize = 1000;

/// Each role includes those after it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Admin,
    Support,
    /// A later release's role is read as this too.
    #[serde(other)]
    Viewer,
}

impl Role {
    pub fn includes(self, other: Self) -> bool {
        self as u8 <= other as u8
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Admin => "admin",
            Self::Support => "support",
            Self::Viewer => "viewer",
        }
    }
}

/// Whoever has presented a valid token.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Operator {
    pub name: String,
    pub role: Role,
}

impl Operator {
    /// Returns the holder of the token in the data folder. No member can have its name.
    pub fn with_admin_token() -> Self {
        Self { name: "admin token".into(), role: Role::Admin }
    }

    pub fn require(&self, needed: Role) -> Result<(), Refusal> {
        if self.role.includes(needed) {
            return Ok(());
        }
        let [needed, own] = [needed, self.role].map(Role::name);
        Err(Refusal::Forbidden(format!(
            "this needs the role {needed}, and {} has {own}",
            self.name
        )))
    }
}

/// It is stored, and every gateway follows it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Staff {
    members: BTreeMap<StaffName, Member>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    pub role: Role,
    pub added_at: Timestamp,
    /// A token is random, so a quick hash keeps it from whoever reads the store.
    token_hash: [u8; 32],
}

impl Staff {
    pub fn members(&self) -> &BTreeMap<StaffName, Member> {
        &self.members
    }

    pub fn identify(&self, token: &str) -> Option<Operator> {
        let hash = hash(token);
        let (name, member) = self.members.iter().find(|(_, member)| member.token_hash == hash)?;
        Some(Operator { name: name.to_string(), role: member.role })
    }

    pub fn add(
        &mut self,
        now: Timestamp,
        name: StaffName,
        role: Role,
        token: &str,
    ) -> Result<(), Refusal> {
        // In the audit log, `Ann` must not pass for `ann`.
        if self.members.keys().any(|other| other.as_str().eq_ignore_ascii_case(name.as_str())) {
            return Err(Refusal::NameTaken);
        }
        if self.members.len() >= MAX_MEMBERS {
            return Err(Refusal::LimitExceeded(
                format!("the staff has {MAX_MEMBERS} members").into(),
            ));
        }
        self.members.insert(name, Member { role, added_at: now, token_hash: hash(token) });
        Ok(())
    }

    pub fn remove(&mut self, name: &StaffName) -> Result<(), Refusal> {
        self.members.remove(name).map(drop).ok_or_else(|| Refusal::no_such("member of staff"))
    }
}

fn hash(token: &str) -> [u8; 32] {
    Sha256::digest(token).into()
}
