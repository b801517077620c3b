use muster_model::{PartyView, SearchEnd, SearchView};
use muster_records::Store;
use muster_types::{PartyId, PlayerId};

use super::*;

fn ids(world: &World, players: &[Player]) -> Vec<PlayerId> {
    players.iter().map(|&player| world[player].id()).collect()
}

/// Gives the party that the guest is invited to.
fn invite(world: &mut World, host: Player, guest: Player) -> PartyId {
    world.command(host, Command::CreateParty).unwrap();
    world.command(host, Command::Invite(world[guest].id())).unwrap();
    world.run_until(|world| !world[guest].party.invitations.is_empty());
    assert_eq!(world[guest].party.invitations[0].from, world[host].id());
    world[guest].party.invitations[0].party
}

#[test]
fn an_invitation_crosses_servers_and_can_be_declined_accepted_or_left_to_expire() {
    let mut world = roomy();
    let [host, declining, accepting, ignoring] = arrive(&mut world);
    assert_ne!(world[host].server(), world[accepting].server());
    for (guest, accept) in [(declining, false), (accepting, true)] {
        let party = invite(&mut world, host, guest);
        world.command(guest, Command::AnswerInvitation { party, accept }).unwrap();
    }
    let party = invite(&mut world, host, ignoring);
    world.run(seconds(61));
    let members = ids(&world, &[host, accepting]);
    assert_eq!(world[host].party, PartyView { id: Some(party), members, ..PartyView::default() });
    assert_eq!(world[accepting].party, world[host].party);
    for outsider in [declining, ignoring] {
        assert_eq!(world[outsider].party, PartyView::default());
        let late = world.command(outsider, Command::AnswerInvitation { party, accept: true });
        assert!(matches!(late, Err(Refusal::NotFound(_))));
    }
}

#[test]
fn a_code_works_in_any_case_until_it_expires_or_someone_is_kicked() {
    let mut world = roomy();
    let [host, guest, late] = arrive(&mut world);
    world.command(host, Command::CreateParty).unwrap();
    let share = |world: &mut World| match world.command(host, Command::ShareCode) {
        Ok(CommandOutcome::Code { code, .. }) => Command::JoinParty(code.to_lowercase()),
        other => panic!("{other:?}"),
    };
    let join = share(&mut world);
    world.command(guest, join.clone()).unwrap();
    assert_eq!(
        world.command(guest, Command::RemoveMember(world[host].id())),
        Err(Refusal::NotPartyLeader)
    );
    world.command(host, Command::RemoveMember(world[guest].id())).unwrap();
    assert!(matches!(world.command(guest, join), Err(Refusal::NotFound(_))));

    let join = share(&mut world);
    world.run(seconds(301));
    world.run(seconds(301));
    assert!(matches!(world.command(late, join), Err(Refusal::NotFound(_))));
    assert_eq!(world[guest].party, PartyView::default());
}

#[test]
fn case_3_a_party_of_six_is_refused_at_once_with_the_reason() {
    let mut world = roomy();
    let party: [Player; 6] = arrive(&mut world);
    form_party(&mut world, &party);
    let Err(Refusal::TicketUnplayable(reason)) = find(&mut world, party[0], "5v5") else {
        panic!()
    };
    assert_eq!(reason, "a party of 6 is too large for `5v5`, which takes at most 5");
    let [seventh] = arrive(&mut world);
    assert_eq!(
        world.command(party[0], Command::Invite(world[seventh].id())),
        Err(Refusal::PartyFull)
    );
}

#[test]
fn case_8_the_ticket_always_equals_the_roster() {
    for seed in 0..30 {
        let mut world = World::new(Blueprint { seed, ..blueprint(&[9; 3]) });
        let [host, guest] = arrive(&mut world);
        let party = invite(&mut world, host, guest);
        find(&mut world, guest, "5v5").unwrap();
        drop(world.begin_command(host, Command::Find(search("5v5"))));
        drop(world.begin_command(guest, Command::AnswerInvitation { party, accept: true }));
        let end = world.now() + seconds(1);
        world.run_until(|world| {
            let lobby = world.store().lobby().unwrap();
            let mut roster = lobby.parties[0].members.clone();
            roster.sort();
            let mut of_members = lobby
                .tickets
                .iter()
                .filter(|it| roster.iter().any(|id| it.players.contains_key(id)));
            assert!(of_members.all(|ticket| ticket.players.keys().eq(&roster)), "seed {seed}");
            world.now() >= end
        });
        let told = |player: Player| match world[player].search {
            SearchView::Searching { ticket, .. } => Some(ticket),
            SearchView::Ended(_, SearchEnd::PartyChanged) => None,
            ref other => panic!("seed {seed}: {other:?}"),
        };
        assert_eq!(told(host), told(guest), "seed {seed}");
    }
}

#[test]
fn case_10_when_the_leader_and_a_member_leave_at_once_the_rest_agree_on_a_new_leader() {
    for seed in 0..20 {
        let mut world = World::new(Blueprint { seed, ..blueprint(&[9; 3]) });
        let party @ [leader, member, heir, last] = arrive(&mut world);
        form_party(&mut world, &party);
        drop(world.begin_leave(leader));
        drop(world.begin_command(member, Command::LeaveParty));
        world.run(seconds(1));
        assert_eq!(world[heir].party.members, ids(&world, &[heir, last]), "seed {seed}");
        assert_eq!(world[last].party, world[heir].party, "seed {seed}");
        assert_eq!(find(&mut world, last, "5v5"), Err(Refusal::NotPartyLeader));
        find(&mut world, heir, "5v5").unwrap();
    }
}

#[test]
fn a_party_plays_on_one_team_and_outlasts_the_match_and_a_restart_of_the_matchmaker() {
    let mut world = roomy();
    let players @ [leader, friend, one, other] = arrive(&mut world);
    form_party(&mut world, &[leader, friend]);
    let before = world[friend].party.clone();
    for _ in 0..2 {
        for player in [leader, one, other] {
            find(&mut world, player, "2v2").unwrap();
        }
        await_match(&mut world, &players);
        let spec = world[leader].current_match.clone().unwrap();
        let seat = |player: Player| {
            spec.seats.iter().find(|seat| seat.player == world[player].id()).unwrap()
        };
        assert_eq!(
            (seat(leader).team, seat(leader).ticket),
            (seat(friend).team, seat(friend).ticket)
        );
        await_result(&mut world, &players);
        world.restart_matchmaker();
        world.run(seconds(8));
        assert_eq!(world[friend].party, before);
    }
}

#[test]
fn a_party_is_there_again_when_its_members_return_after_a_restart_of_everything() {
    let mut world = roomy();
    let party @ [leader, friend] = arrive(&mut world);
    form_party(&mut world, &party);
    let before = world[friend].party.clone();
    world.restart_matchmaker();
    (0..3).for_each(|server| world.restart_server(server));
    world.run(seconds(2));
    for player in party {
        let grant = world.connect(player, Connect::default()).unwrap();
        world.open(player, grant);
        world[player].party = PartyView::default();
    }
    world.run(seconds(20));
    assert_eq!(world[friend].party, before);
    find(&mut world, leader, "2v2").unwrap();
}

#[test]
fn a_leader_cannot_invite_or_kick_themselves() {
    let mut world = roomy();
    let [leader] = arrive(&mut world);
    form_party(&mut world, &[leader]);
    for command in
        [Command::Invite, Command::RemoveMember].map(|command| command(world[leader].id()))
    {
        assert!(matches!(world.command(leader, command), Err(Refusal::Invalid(_))));
    }
}
