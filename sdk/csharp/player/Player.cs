// A whole player of a tiny `passthrough` game, in which everyone takes 60 steps.
//
// Usage: Player GATEWAY_URL MODE [lead | PARTY_CODE | room=ROOM_CODE]

using System;
using System.Collections.Generic;
using System.Linq;
using System.Text;
using System.Threading.Tasks;
using Muster;

internal sealed class Player
{
    private const int Goal = 60, MostUnconfirmed = 8;
    private static readonly byte[] Step = { 0x00, 0xff };
    private readonly MusterClient client;
    private readonly List<Task> tasks = new();
    private uint seat;
    private int[] steps = Array.Empty<int>();
    private bool hasSearched, isUnderWay, hasReported, isDone;

    private static int Main(string[] arguments)
    {
        Console.OutputEncoding = new UTF8Encoding(false);
        using var client = new MusterClient(arguments[0]);
        try
        {
            var player = new Player(client, arguments[1], arguments.ElementAtOrDefault(2) ?? "");
            while (!player.isDone)
            {
                client.Poll(TimeSpan.FromMilliseconds(100));
                player.tasks.Find(task => task.IsFaulted)?.GetAwaiter().GetResult();
            }
            return 0;
        }
        catch (MusterException error)
        {
            Console.WriteLine($"refused {(int)error.Reason} {error.Message}");
            return 1;
        }
    }

    private Player(MusterClient client, string mode, string party)
    {
        this.client = client;
        client.Admitted += _ => tasks.Add(party switch
        {
            "" => Search(mode),
            "lead" => Lead(),
            _ when party.StartsWith("room=") => JoinRoom(party.Substring("room=".Length)),
            _ => client.JoinPartyAsync(party),
        });
        client.Party += state => { if (party == "lead" && state.Members.Count == 2) tasks.Add(Search(mode)); };
        client.MatchFound += found => Load(found.Match);
        client.Reset += Reset;
        client.Confirmed += confirmed => { Apply(confirmed.Slot); Act(confirmed.Slot); };
        client.Host += host => { Console.WriteLine($"host {host.Seat}"); client.SendMessage(Step, toSeat: host.Seat); };
        client.Message += message => Console.WriteLine($"message {message.FromSeat} {message.Payload.Length}");
        client.Replay += replay => Console.WriteLine($"replay {replay.Inputs.Count}");
        client.Reconnecting += _ => Console.WriteLine("reconnecting");
        client.MatchEnded += ended => tasks.Add(Finish(ended.Result));
        client.SessionEnded += ended => { if (ended.Error != null) throw new MusterException(ended.Error); };
        tasks.Add(Enter());
    }

    private async Task Enter()
    {
        var login = await client.LoginAsync(guest: new() { DeviceSecret = Guid.NewGuid().ToString() });
        Console.WriteLine($"player {login.PlayerId}");
        await client.ConnectAsync();
    }

    private async Task Lead()
    {
        await client.CreatePartyAsync();
        Console.WriteLine($"code {(await client.ShareCodeAsync()).Code}");
    }

    private async Task JoinRoom(string code)
    {
        await client.JoinRoomAsync(code);
        await client.SetReadyAsync(true);
    }

    private async Task Search(string mode)
    {
        if (hasSearched) return;
        hasSearched = true;
        await client.FindMatchAsync(modes: new() { mode }, properties: new() { ["language"] = "C♯" });
    }

    private void Load(Match match)
    {
        var languages = match.Seats.Select(own => own.TicketProperties?.Client.Values.FirstOrDefault());
        Console.WriteLine($"found {match.Id} {string.Join(" ", languages)}");
        client.ReportLoaded();
    }

    private void Reset(Reset reset)
    {
        (seat, steps, hasReported) = (reset.Seat, new int[reset.Snapshot.SeatTeams.Count], false);
        reset.Snapshot.History.Slots.ForEach(Apply);
    }

    private void Apply(JudgedSlot slot)
    {
        foreach (var played in slot.Events.Where(own => own.Input?.Payload.SequenceEqual(Step) == true)) steps[played.Seat]++;
    }

    private void Act(JudgedSlot slot)
    {
        if (slot.Phase != Phase.Playing) return;
        if (client.ListUnconfirmed().Inputs.Count < Math.Min(MostUnconfirmed, Goal - steps[seat])) client.SendInput(Step);
        if (steps[seat] >= 10 && !isUnderWay) Console.WriteLine($"playing {client.GetConnection().Server}");
        isUnderWay |= steps[seat] >= 10;
        if (steps.Min() < Goal || hasReported) return;
        hasReported = true;
        client.ReportResult(new() { 1, 2 });
        Console.WriteLine($"steps {string.Join(" ", steps)}");
        Console.WriteLine($"transport {(int)client.GetConnection().Transport} ahead {client.GetClock().MatchSlots - slot.Slot:F0}");
    }

    private async Task Finish(MatchResult result)
    {
        var rating = (await client.GetProfileAsync()).Ratings.Values.FirstOrDefault()?.Rating ?? 0;
        Console.WriteLine($"ended {(int)result.Ending} {string.Join(" ", result.Ranks)} rating {rating:F0}");
        await client.SetDisplayNameAsync("C♯");
        foreach (var entry in (await client.GetLeaderboardAsync()).Leaderboard.Entries)
            Console.WriteLine($"listed {entry.Position} {entry.Rank.Points} {entry.DisplayName}");
        await client.LeaveAsync();
        isDone = true;
    }
}
