//! Decides where the servers of `muster up` listen. Each configured address is honoured or refused.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use muster_config::{Config, Flags, GameServer, Url};
use muster_process::Failure;
use muster_types::ServerName;
use tonic::transport::Uri;

#[derive(clap::Args)]
pub(super) struct Addresses {
    /// This machine's address at which players connect, such as phones on its network; 0.0.0.0
    /// finds it [default: 127.0.0.1]
    #[arg(long, value_name = "IP")]
    host: Option<IpAddr>,
    /// The gateway's port. If given, the other listeners take free ones, and with 0 so does the gateway [default: 7400]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
}

impl Addresses {
    /// Leaves the first game server's addresses in `config.game_server`.
    pub(super) fn apply(&self, config: &mut Config, flags: &Flags) -> Result<(), Failure> {
        let Config { gateway, game_server, matchmaker, metrics_listen, limits, .. } = config;
        gateway.listen.set_ip(self.host.unwrap_or(gateway.listen.ip()));
        gateway.listen.set_port(self.port.unwrap_or(gateway.listen.port()));
        if self.host.is_some() || !flags.gives("game_server.listen") {
            game_server.listen.set_ip(gateway.listen.ip());
        }
        if game_server.listen.ip().is_unspecified() && game_server.public_url.is_none() {
            game_server.listen.set_ip(network_address()?);
        }
        let own = game_server.listen.ip();
        if !own.is_loopback() && !own.is_unspecified() && !flags.gives("limits.exempt") {
            // Bots and load tests on this machine now come from that address.
            limits.exempt.push(own.into());
        }

        let all_free = self.port == Some(0);
        let settle = |listener: &mut SocketAddr, key: &str, url_keys: &[&str]| {
            let url_key = url_keys.iter().find(|url_key| flags.gives(url_key));
            if all_free || (url_key.is_none() && !flags.gives(key)) {
                listener.set_port(0);
            }
            match url_key {
                Some(url_key) if listener.port() == 0 => Err(Failure::usage(format!(
                    "{url_key}: no URL can name the free port that {key} takes; give it a fixed one{}",
                    if all_free { ", and leave out --port 0" } else { "" }
                ))),
                _ => Ok(()),
            }
        };
        let players_urls =
            ["game_server.public_url", "game_server.internal_url", "game_server.quic_url"];
        settle(&mut game_server.listen, "game_server.listen", &players_urls)?;
        for (listener, key, url_key) in [
            (&mut gateway.cluster_listen, "gateway.cluster_listen", "game_server.gateways"),
            (&mut matchmaker.cluster_listen, "matchmaker.cluster_listen", "matchmaker.cluster_url"),
            (
                &mut game_server.cluster_listen,
                "game_server.cluster_listen",
                "game_server.cluster_url",
            ),
        ] {
            settle(listener, key, &[url_key])?;
        }
        let own_gateway = Url::from(gateway.cluster_listen);
        if flags.gives("game_server.gateways") && game_server.gateways != [own_gateway.clone()] {
            let cause = format!("the only gateway of `muster up` is {}", own_gateway.0);
            return Err(Failure::usage(format!("game_server.gateways: {cause}")));
        }

        // Operators' tools know the usual ports, so those stay unless the gateway's is changed.
        let backend = matchmaker.backend_listen.get_or_insert(Config::default().backend_listen());
        if self.port.is_some() {
            settle(&mut gateway.admin_listen, "gateway.admin_listen", &[])?;
            settle(backend, "matchmaker.backend_listen", &[])?;
        }
        metrics_listen.iter_mut().try_for_each(|listener| settle(listener, "metrics_listen", &[]))
    }
}

/// Returns the address at which other machines reach this one, if there is exactly one.
fn network_address() -> Result<IpAddr, Failure> {
    let interfaces = if_addrs::get_if_addrs()
        .map_err(|error| Failure::because("cannot list this machine's addresses", &error))?;
    let usable = interfaces.iter().filter(|interface| {
        interface.is_oper_up() && !interface.is_loopback() && !interface.is_link_local()
    });
    let addresses: Vec<_> = usable.map(if_addrs::Interface::ip).filter(IpAddr::is_ipv4).collect();
    if let [only] = addresses[..] {
        return Ok(only);
    }
    let mut choices: Vec<_> = addresses.iter().map(IpAddr::to_string).collect();
    choices.push(Ipv4Addr::LOCALHOST.to_string());
    Err(Failure::usage(format!(
        "gateway.listen: players must be told one address for the game servers; give --host one of \
         this machine's ({}), or set game_server.public_url",
        choices.join(", ")
    )))
}

/// Returns the game servers in order. Each takes the port after that of the one before.
pub(super) fn game_servers(
    first: &GameServer,
    names: Vec<ServerName>,
) -> Result<Vec<GameServer>, Failure> {
    let server = |(index, name): (u16, ServerName)| {
        let after = |key: &str, port: Option<u16>| {
            port.and_then(|port| port.checked_add(index)).ok_or_else(|| {
                let cause = "each further game server takes the next port";
                Failure::usage(format!("game_server.{key}: {cause}, and there is none for {name}"))
            })
        };
        let listener = |key: &str, address: SocketAddr| match address.port() {
            0 => Ok(address),
            port => after(key, Some(port)).map(|port| SocketAddr::new(address.ip(), port)),
        };
        let url = |key: &str, url: &Option<Url>| match url {
            Some(Url(address)) if index > 0 => {
                let uri: Uri = address.as_str().parse().map_err(Failure::usage)?;
                let port = after(key, uri.port_u16())?;
                let [scheme, host] = [uri.scheme_str(), uri.host()].map(Option::unwrap_or_default);
                format!("{scheme}://{host}:{port}").parse().map(Some).map_err(Failure::usage)
            }
            _ => Ok(url.clone()),
        };
        Ok(GameServer {
            name: name.clone(),
            listen: listener("listen", first.listen)?,
            cluster_listen: listener("cluster_listen", first.cluster_listen)?,
            public_url: url("public_url", &first.public_url)?,
            internal_url: url("internal_url", &first.internal_url)?,
            quic_url: url("quic_url", &first.quic_url)?,
            cluster_url: url("cluster_url", &first.cluster_url)?,
            ..first.clone()
        })
    };
    (0..).zip(names).map(server).collect()
}
