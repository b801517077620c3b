//! Tokens with roles, and the audit log.

use std::collections::BTreeSet;

use muster_client::v1::Reason;
use muster_grpc::{Client, reason_of};
use muster_messages::admin::v1 as pb;
use muster_model::Address;
use prost::Message;
use prost::bytes::Bytes;

use super::{assert_says, said};
use crate::commands::assert_fails;
use crate::harness::{Folder, lightly};

/// Only these calls change nothing, and export nothing.
const READS: [&str; 4] = ["Get", "List", "Find", "Explain"];

#[test]
fn every_call_needs_its_role_and_every_change_is_logged() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("", "");
        let descriptors = prost_types::FileDescriptorSet::decode(pb::DESCRIPTORS).unwrap();
        let services = descriptors
            .file
            .iter()
            .flat_map(|file| &file.service)
            .filter(|own| own.name() == "AdminService");
        let methods = Vec::from_iter(
            services.flat_map(|service| &service.method).map(|method| method.name()),
        );
        let channel = muster_net::connect(&Address::new(&up.admin)).unwrap();
        let mut lower = BTreeSet::new();
        for (role, surely) in [
            ("nobody", ""),
            ("viewer", "GetPlayer"),
            ("support", "BanPlayer"),
            ("admin", "AddStaff"),
        ] {
            let token = if surely.is_empty() {
                role.into()
            } else {
                said(&folder, &format!("staff add the-{role} --role {role}"))
            };
            let client = Client::new(channel.clone()).presenting(move || token.trim().into());
            let mut allowed = BTreeSet::new();
            for &method in &methods {
                let path = format!("/muster.admin.v1.AdminService/{method}").leak();
                let refusal = client.send(path, tonic::Request::new(Bytes::new())).await.err();
                if !matches!(
                    refusal.as_ref().map(reason_of),
                    Some(Reason::Forbidden | Reason::InvalidToken)
                ) {
                    allowed.insert(method);
                }
            }
            if surely.is_empty() {
                assert_eq!(allowed, BTreeSet::new());
                continue;
            }
            assert!(
                allowed.is_superset(&lower) && allowed.contains(surely) && !lower.contains(surely)
            );
            assert_eq!(
                BTreeSet::from_iter(
                    client
                        .call(pb::GetCallerRequest {})
                        .await
                        .unwrap()
                        .methods
                        .iter()
                        .map(String::as_str)
                ),
                allowed
            );
            let log = said(&folder, &format!("audit --staff the-{role} --last 100"));
            for method in &allowed {
                let is_read = READS.iter().any(|verb| method.starts_with(verb));
                assert!(
                    is_read != log.contains(&format!(" {method} "))
                        && (is_read || role != "viewer"),
                    "{method}: {log}"
                );
            }
            lower = allowed;
        }
        assert_eq!(lower.len(), methods.len());
    });
}

#[test]
fn the_log_says_who_did_what_keeps_no_secret_and_a_revoked_token_is_refused() {
    lightly(async {
        let folder = Folder::new();
        let up = folder.up("", "");
        let token = said(&folder, "staff add sam --role support").trim().to_owned();
        assert_fails(folder.muster("staff add Sam --role admin"), 1, "that name is taken");
        assert_says(&folder, "staff list", &["sam support 20"]);
        let player = up.guest("ann").await.player_id().to_owned();
        said(&folder, &format!("ban {player} --for 2h --reason aimbot --token {token}"));
        let reset = said(&folder, &format!("reset-password {player} --name ann --token {token}"));
        assert_fails(
            folder.muster(&format!("drain game-1 --token {token}")),
            1,
            "needs the role admin, and sam has support",
        );
        assert_fails(folder.muster("drain game-9"), 1, "no such");
        let entries = [
            &format!("sam BanPlayer {player} done expires_in: 2h, reason: \"aimbot\""),
            &format!("sam ResetPassword {player} done name: \"ann\""),
            "admin token AddStaff done name: \"sam\", role: \"ROLE_SUPPORT\"",
            "admin token DrainServer failed server: \"game-9\"; there is no such",
        ];
        assert_says(&folder, "audit", &entries);
        assert_eq!(said(&folder, &format!("audit --player {player}")).lines().count(), 3);
        said(&folder, "backup copy.db");
        let kept = String::from_utf8_lossy(&std::fs::read(folder.join("copy.db")).unwrap())
            .into_owned()
            + &up.process.stderr();
        assert!(
            kept.contains("aimbot")
                && !kept.contains(&token)
                && !kept.contains(reset.split_whitespace().last().unwrap())
        );

        said(&folder, &format!("delete-player {player} --token {token}"));
        assert_fails(folder.muster(&format!("kick {player} --reason aimbot")), 1, "no such player");
        let log = said(&folder, "audit");
        assert!(
            log.contains("sam DeletePlayer 0000000000000000 done")
                && !log.contains(&player)
                && !log.contains("aimbot"),
            "{log}"
        );
        said(&folder, "staff remove sam");
        assert_fails(folder.muster(&format!("status --token {token}")), 1, "revoked");
    });
}
