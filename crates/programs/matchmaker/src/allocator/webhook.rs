//! An allocator that is sent the match as JSON, and answers with an address.

use std::path::Path;
use std::time::{Duration, SystemTime};

use http::header::{AUTHORIZATION, CONTENT_TYPE, DATE, HeaderValue, RETRY_AFTER};
use http::{HeaderMap, Request, Uri};
use muster_files::{InputError, read_text};
use muster_matchmaker_core::backend::{MatchView, SeatView};
use muster_matchmaker_core::{AllocationRequest, Webhook};
use muster_model::wire::{millis, or_empty};
use muster_model::{Refusal, SeatSpec};
use muster_net::WebClient;
use muster_secrets::tls;
use rustls::RootCertStore;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Fault, allocation_key};

const MAX_RESPONSE_BYTES: usize = 64 << 10;

pub(super) struct Client {
    url: Uri,
    authorization: Option<HeaderValue>,
    web: WebClient,
}

#[derive(Deserialize)]
struct Answer {
    address: String,
}

impl Client {
    pub(super) fn new(Webhook { url, token_file, ca_file }: &Webhook) -> Result<Self, Fault> {
        let url: Uri = url.parse()?;
        let is_secure = url.scheme_str() == Some("https");
        let authorities =
            if is_secure { tls::authorities(ca_file.as_deref())? } else { RootCertStore::empty() };
        if is_secure && authorities.is_empty() {
            return Err("the system has no certificate to trust: set ca_file".into());
        }
        let authorization = token_file.as_deref().map(bearer).transpose()?;
        Ok(Self { url, authorization, web: WebClient::trusting(authorities)? })
    }

    pub(super) async fn allocate(&self, allocation: &AllocationRequest) -> Result<String, Fault> {
        let mut request = Request::post(&self.url)
            .header(CONTENT_TYPE, "application/json")
            .header("idempotency-key", allocation_key(allocation))
            .body(describe(allocation).to_string())?;
        request
            .headers_mut()
            .extend(self.authorization.clone().map(|bearer| (AUTHORIZATION, bearer)));
        let response = self.web.send(request, MAX_RESPONSE_BYTES).await?;
        if !response.status().is_success() {
            let message = format!("the webhook answered {}", response.status());
            return Err(match retry_after(response.headers(), SystemTime::now()) {
                Some(retry_after) => Refusal::TooSoon { message, retry_after }.into(),
                None => message.into(),
            });
        }
        let answer: Answer = serde_json::from_slice(response.body())
            .map_err(|cause| format!("the webhook's answer is not understood: {cause}"))?;
        Ok(answer.address)
    }
}

/// A date counts from the answer's own `Date`, if it has one, since the two clocks may differ.
fn retry_after(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let text = |name| headers.get(name)?.to_str().ok();
    let date = |name| httpdate::parse_http_date(text(name)?).ok();
    let value = text(RETRY_AFTER).filter(|value| !value.is_empty())?;
    if value.bytes().all(|byte| byte.is_ascii_digit()) {
        return Some(Duration::from_secs(value.parse().unwrap_or(u64::MAX)));
    }
    date(RETRY_AFTER)?.duration_since(date(DATE).unwrap_or(now)).ok()
}

/// The match has those fields of `muster.backend.v1.Match` that are known before it runs.
fn describe(request: &AllocationRequest) -> Value {
    let MatchView { spec, seats, .. } = &request.r#match;
    let seat = |(seat, view): (&SeatSpec, &SeatView)| {
        json!({
            "player_id": seat.player.to_string(),
            "studio_id": view.studio_id.as_deref().unwrap_or_default(),
            "team": seat.team.0,
            "ticket_id": seat.ticket.to_string(),
            "studio_ticket_id": view.ticket.as_deref().unwrap_or_default(),
            "rating": seat.rating,
            "display_name": seat.display_name.as_deref().unwrap_or_default(),
            "tier": seat.tier.as_deref().unwrap_or_default(),
            "role": seat.role.as_deref().unwrap_or_default(),
            "properties": seat.properties,
            "ticket_properties": seat.ticket_properties,
        })
    };
    json!({
        "match": {
            "id": spec.id.to_string(),
            "mode": spec.mode,
            "map": spec.map.as_deref().unwrap_or_default(),
            // The seed is text, since many readers of JSON would round a number.
            "seed": spec.seed.to_string(),
            "team_count": spec.teams,
            "seats": spec.seats.iter().zip(seats).map(seat).collect::<Value>(),
            "bots_per_team": spec.bots,
            "properties": spec.properties,
            "rated": !spec.is_unrated,
            "region": or_empty(spec.region.as_ref()),
        },
        "regions": request.regions,
        "nearest_server": request.server.as_ref().map_or("", |name| name.as_str()),
        "attributes": request.attributes,
        "credential": request.credential,
        "lease_ms": millis(request.lease),
        "join_key": request.join_key.pem(),
    })
}

fn bearer(path: &Path) -> Result<HeaderValue, InputError> {
    let text = read_text(path)?;
    let token = Some(text.trim()).filter(|token| !token.is_empty());
    let header = token.and_then(|token| HeaderValue::try_from(format!("Bearer {token}")).ok());
    let mut header =
        header.ok_or_else(|| InputError::in_file(path, "expected one line of text"))?;
    header.set_sensitive(true);
    Ok(header)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date_in_any_of_the_three_forms() {
        let now = httpdate::parse_http_date("Sun, 06 Nov 1994 08:49:30 GMT").unwrap();
        for (value, date, seconds) in [
            ("120", None, Some(120)),
            ("99999999999999999999999", None, Some(u64::MAX)),
            ("Sun, 06 Nov 1994 08:49:37 GMT", None, Some(7)),
            ("Sunday, 06-Nov-94 08:49:37 GMT", None, Some(7)),
            ("Sun Nov  6 08:49:37 1994", Some("nonsense"), Some(7)),
            ("Sun, 06 Nov 1994 07:00:03 GMT", Some("Sun, 06 Nov 1994 07:00:00 GMT"), Some(3)),
            ("Sun, 06 Nov 1994 07:00:03 GMT", None, None),
            ("-1", None, None),
            ("soon", None, None),
            ("", None, None),
        ] {
            let mut headers = HeaderMap::from_iter([(RETRY_AFTER, value.parse().unwrap())]);
            headers.extend(date.map(|date| (DATE, HeaderValue::from_static(date))));
            assert_eq!(retry_after(&headers, now), seconds.map(Duration::from_secs), "{value}");
        }
    }
}
