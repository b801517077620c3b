"""A program that does not poll for three times the resume window keeps its session, and a
refused token leaves its login as it was."""

import contextlib
import secrets
import sys
import threading
import time

import muster_client as muster

with muster.Client(sys.argv[1]) as client:
    player = client.login(muster.GuestCredentials(secrets.token_hex())).player_id
    client.connect()
    time.sleep(6)
    assert [type(it) for it in iter(client.poll, None)] == [muster.SessionState, muster.Admitted]
    assert client.create_party().party_id
    assert abs(client.get_clock().server_time_us / 1e6 - time.time()) < 60
    with muster.Client(sys.argv[1]) as later_run:
        assert later_run.login_with_token(client.get_token().token).player_id == player
    with muster.Client(sys.argv[1]) as other:
        other.login(muster.GuestCredentials(secrets.token_hex()))
        for token in [other.get_token().token, "no token"]:
            with contextlib.suppress(muster.MusterError):
                client.login_with_token(token)
            assert client.get_profile().player_id == player, "a refused token has been kept"

    # A thread that waits for events must let another's calls through, whose answers it may take.
    waiter = threading.Thread(target=client.poll, args=[2])
    waiter.start()
    assert all(client.get_profile().player_id == player for _ in range(20))
    waiter.join()
