// What a game may do wrong gives an error. The one argument is a closed port's URL.

using System;
using System.Threading;
using Muster;

static void Refused(Action action, Reason reason, string words)
{
    try { action(); }
    catch (MusterException error) when (error.Reason == reason && error.Message.Contains(words)) { return; }
    throw new InvalidOperationException($"no error says: {words}");
}

Refused(() => _ = new MusterClient("localhost:7400"), Reason.InvalidRequest, "not a URL");
var client = new MusterClient(args[0]);
Refused(() => client.SendInput(), Reason.NotFound, "no match");
var party = client.CreatePartyAsync();
Thread.Sleep(100);
if (party.IsCompleted) throw new InvalidOperationException("a task has completed outside Poll");
client.Poll();
Refused(() => party.GetAwaiter().GetResult(), Reason.SessionUnknown, "connect first");
var unanswered = client.GetProfileAsync();
client.Dispose();
client.Dispose();
Refused(() => unanswered.GetAwaiter().GetResult(), Reason.InvalidRequest, "closed");
try { client.Poll(); }
catch (ObjectDisposedException) { return 0; }
return 1;
