//! The `[modes.NAME.dedicated]` sections.

use std::time::Duration;

use http::Uri;
use muster_matchmaker_core::{Agones, Allocator, Dedicated, Webhook};

use crate::Url;
use crate::validate::{Checked, invalid, positive, require};

pub(super) fn check(key: &str, dedicated: &Dedicated) -> Checked {
    let Dedicated {
        allocator,
        regions,
        lease,
        token_lifetime,
        request_timeout,
        allocation_timeout,
    } = dedicated;
    for (name, duration) in [("lease", lease), ("token_lifetime", token_lifetime)] {
        require(
            *duration >= Duration::from_secs(1),
            format!("{key}.{name}"),
            "must be at least 1s",
        )?;
    }
    positive(format!("{key}.request_timeout"), *request_timeout)?;
    positive(format!("{key}.allocation_timeout"), *allocation_timeout)?;
    let cause = "goes in place of `allocator`, not beside it";
    require(allocator.is_none() || regions.is_empty(), format!("{key}.regions"), cause)?;
    dedicated.keyed_allocators().try_for_each(|(own, allocator)| match allocator {
        Allocator::Webhook(webhook) => check_webhook(&format!("{key}.{own}.webhook"), webhook),
        Allocator::Agones(agones) => check_agones(&format!("{key}.{own}.agones"), agones),
    })
}

fn check_webhook(key: &str, webhook: &Webhook) -> Checked {
    let not_a_url =
        || invalid(format!("{key}.url"), "expected a URL such as https://example.com/allocate");
    let url: Uri = webhook.url.parse().map_err(|_| not_a_url())?;
    let (scheme, authority) = url.scheme_str().zip(url.authority()).ok_or_else(not_a_url)?;
    require(
        !authority.as_str().contains('@'),
        format!("{key}.url"),
        "takes no password: use token_file",
    )?;
    format!("{scheme}://{authority}").parse::<Url>().map_err(|_| not_a_url())?;
    require(scheme == "https" || webhook.ca_file.is_none(), format!("{key}.ca_file"), NEEDS_TLS)
}

fn check_agones(key: &str, agones: &Agones) -> Checked {
    let Agones { url, namespace, ca_file, certificate_file, key_file, .. } = agones;
    url.parse::<Url>().map_err(|cause| invalid(format!("{key}.url"), cause))?;
    require(!namespace.is_empty(), format!("{key}.namespace"), "must not be empty")?;
    let paired = certificate_file.is_some() == key_file.is_some();
    require(paired, format!("{key}.key_file"), "certificate_file and key_file go together")?;
    for (name, file) in [("ca_file", ca_file), ("certificate_file", certificate_file)] {
        require(url.starts_with("https:") || file.is_none(), format!("{key}.{name}"), NEEDS_TLS)?;
    }
    Ok(())
}

const NEEDS_TLS: &str = "needs a url with https";
