use muster_cluster::gateway::{Claims, Credentials, Login, Password};
use muster_cluster::store::Store;
use muster_types::PROTOCOL_VERSION;

use super::*;

fn log_in(world: &mut World, credentials: Credentials) -> Result<Claims, Refusal> {
    let login = Login { protocol_version: PROTOCOL_VERSION, credentials };
    world.ask_gateway(|gateway, _, reply| gateway.login(login, reply)).map(|it| it.claims)
}

fn named(name: &str, password: &str, create: bool) -> Credentials {
    Credentials::Password { name: name.into(), password: Password(password.into()), create }
}

fn guest(secret: &str) -> Credentials {
    Credentials::Guest { device_secret: Password(secret.into()) }
}

#[test]
fn a_name_belongs_to_whoever_knows_its_password() {
    let mut world = roomy();
    assert_eq!(
        log_in(&mut world, named("Ann", "correct horse", false)),
        Err(Refusal::WrongCredentials)
    );
    let ann = log_in(&mut world, named("Ann", "correct horse", true)).unwrap().player;
    for (credentials, expected) in [
        (named("ANN", "correct horse", false), Ok(ann)),
        (named("Ann", "correct horse", true), Ok(ann)),
        (named("Ann", "battery staple", false), Err(Refusal::WrongCredentials)),
        (named("ann", "battery staple", true), Err(Refusal::NameTaken)),
    ] {
        assert_eq!(log_in(&mut world, credentials).map(|claims| claims.player), expected);
    }
}

#[test]
fn credentials_out_of_bounds_make_no_account() {
    let mut world = roomy();
    for credentials in [
        guest("short"),
        named("", "long enough", true),
        named("a\nb", "long enough", true),
        named("ann", "short", true),
    ] {
        assert!(matches!(log_in(&mut world, credentials), Err(Refusal::Invalid(_))));
    }
    assert_eq!(world.store().totals().unwrap().players, 0);
}

#[test]
fn a_token_expires_by_the_stores_clock() {
    let mut blueprint = blueprint(&[1]);
    blueprint.gateway.token_lifetime = seconds(30);
    let mut world = World::new(blueprint);
    let claims = log_in(&mut world, guest("sixteen or more bytes")).unwrap();
    world.run(seconds(29));
    assert_eq!(world.on_gateway(|gateway, now| gateway.authenticate(now, claims)), Ok(claims));
    world.run(seconds(2));
    assert_eq!(
        world.on_gateway(|gateway, now| gateway.authenticate(now, claims)),
        Err(Refusal::InvalidToken)
    );
}

#[test]
fn without_the_store_logins_are_unavailable() {
    let mut world = roomy();
    world.set_store_up(false);
    assert!(matches!(
        log_in(&mut world, guest("sixteen or more bytes")),
        Err(Refusal::Unavailable(_))
    ));
}
