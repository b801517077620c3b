"""What a program may do wrong gives an error. The one argument is a closed port's URL."""

import os
import sys
import threading
import time

import muster_client as muster


def refused(action, reason, words):
    try:
        action()
    except muster.MusterError as error:
        assert error.reason == reason and words in str(error), (error.reason, error)
    else:
        raise AssertionError(f"no error says {words!r}")


INVALID = muster.Reason.INVALID_REQUEST
refused(lambda: muster.Client("localhost:7400"), INVALID, "not a URL")
with muster.Client(sys.argv[1]) as client:
    refused(client.login, INVALID, "credentials")
    refused(lambda: client.find_match(modes="duel"), INVALID, "modes: expected a list")
    refused(lambda: client.find_match(max_window=-1), INVALID, "max_window")
    refused(lambda: client.send_input("text"), INVALID, "payload")
    refused(lambda: client.send_input(b"1"), muster.Reason.NOT_FOUND, "no match")
    refused(client.create_party, muster.Reason.SESSION_UNKNOWN, "connect first")
    assert client.poll(0.01) is None
    errors = []
    threading.excepthook = lambda failure: errors.append(str(failure.exc_value))
    poller = threading.Thread(target=lambda: list(client.events()))
    poller.start()
    refused(client.get_profile, muster.Reason.UNAVAILABLE, "cannot be reached")
poller.join()
assert errors == ["the client is closed, or is a copy"], errors
refused(client.get_profile, INVALID, "closed")
client.close()
while len(os.listdir("/proc/self/task")) > 1:
    time.sleep(0.01)
