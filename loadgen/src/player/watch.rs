//! One spectator at one match.

use muster_client::v1::Reason;
use muster_client::{Error, Play, Update, v1};

use super::Player;
use super::presence::Presence;
use crate::measure::{Count, Measure, Observer};

/// Watches until the last slot, which may come long after the result. The error is one that ends the session.
pub(super) async fn watch(
    presence: &mut Presence<'_>,
    watching: &v1::Watching,
) -> Result<(), Error> {
    let (player, found) = (presence.player, watching.r#match.clone().unwrap_or_default());
    player.cohort.count(Count::MatchesWatched);
    // A dedicated server would show the match itself.
    if !watching.token.is_empty() {
        return presence.await_result().await;
    }
    let witness = player.run.tally.matches.join(&found, &presence.player_id);
    let joined = presence.session.watch(&found).await;
    let following = async {
        let play = joined?;
        follow(player, Observer::new(witness, play.seat()), play).await
    };
    let followed = tokio::select! {
        followed = following => followed,
        lost = presence.await_loss() => return Err(lost),
    };
    match followed {
        // The match may have ended just before the spectator came.
        Err(error) if error.reason() != Reason::NotFound && !player.phone.explains_a_loss() => {
            player.cohort.error(format_args!("watch: {error}"));
        }
        _ => {}
    }
    Ok(())
}

async fn follow(player: &Player, mut observer: Observer, mut play: Play) -> Result<(), Error> {
    while let Some(update) = play.next().await? {
        let slot = match update {
            Update::Confirmed(slot) => {
                observer.confirm(&slot, true);
                slot.slot
            }
            Update::Reset(reset) => {
                observer.reset();
                reset.snapshot.slot
            }
            _ => continue,
        };
        player.cohort.count(Count::SlotsWatched);
        player.cohort.time(Measure::SlotToSpectator, play.now().since(play.time_of(slot)));
    }
    Ok(())
}
