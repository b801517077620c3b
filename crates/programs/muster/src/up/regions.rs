//! Divides the cluster of `muster up` into regions.

use muster_config::{Config, Emulation, GameServer, ServerEntry};
use muster_process::Failure;
use muster_types::{RegionName, ServerName};

/// A gateway with its game servers. A cluster without regions has one.
pub(super) struct Region {
    pub(super) config: Config,
    pub(super) servers: Vec<GameServer>,
}

/// Gives `eu-1`, `eu-2`, `us-1` and so on. If servers are listed, it must be these.
pub(super) fn server_names(
    regions: &[RegionName],
    each: usize,
    listed: &[ServerEntry],
) -> Result<Vec<ServerName>, Failure> {
    let refused = |cause: String| Failure::usage(format!("--regions: {cause}"));
    if let Some(index) =
        (1..regions.len()).find(|&index| regions[..index].contains(&regions[index]))
    {
        return Err(refused(format!("`{}` is named twice", regions[index])));
    }
    let names = regions
        .iter()
        .flat_map(|region| (1..=each).map(move |number| format!("{region}-{number}").parse()));
    let names: Vec<ServerName> =
        names.collect::<Result<_, _>>().map_err(|cause| refused(format!("{cause}")))?;
    if !listed.is_empty() && !listed.iter().map(|entry| &entry.name).eq(&names) {
        let names = Vec::from_iter(names.iter().map(ServerName::as_str)).join(", ");
        return Err(refused(format!("gateway.servers must then list {names}, in that order")));
    }
    Ok(names)
}

/// The configured addresses are the first region's, and the other gateways take free ports.
pub(super) fn divide(
    config: Config,
    names: &[RegionName],
    servers: Vec<GameServer>,
) -> Result<Vec<Region>, Failure> {
    if names.is_empty() {
        return Ok(vec![Region { config, servers }]);
    }
    if config.region.is_some() {
        return Err(Failure::usage("region: it cannot be set beside --regions"));
    }
    let emulation = Some(Emulation::default());
    let region = |(index, (name, servers)): (usize, (&RegionName, &[GameServer]))| {
        let mut config =
            Config { region: Some(name.clone()), emulation: emulation.clone(), ..config.clone() };
        if index > 0 {
            let gateway = &mut config.gateway;
            gateway.listen.set_ip(config.game_server.listen.ip());
            gateway.public_url = None;
            for listener in
                [&mut gateway.listen, &mut gateway.cluster_listen, &mut gateway.admin_listen]
            {
                listener.set_port(0);
            }
        }
        Region { config, servers: servers.into() }
    };
    Ok(names
        .iter()
        .zip(servers.chunks(servers.len() / names.len()))
        .enumerate()
        .map(region)
        .collect())
}
