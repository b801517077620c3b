using System;
using Muster;
using UnityEngine;

/// <summary>Put this on an object of a scene. It finds a match, and sends a greeting once play starts.</summary>
public sealed class QuickMatch : MonoBehaviour
{
    public string gateway = "http://127.0.0.1:7400";
    public string mode = "passthrough-1v1";
    private MusterClient client;
    private bool hasGreeted;

    private async void OnEnable()
    {
        // The secret is the guest's account, so it is drawn once and kept.
        if (!PlayerPrefs.HasKey("secret")) PlayerPrefs.SetString("secret", Guid.NewGuid().ToString());
        client = new MusterClient(gateway);
        client.Queue += queue => Debug.Log($"Position {queue.Position} in the queue");
        client.Admitted += async _ => await client.FindMatchAsync(modes: new() { mode });
        // A real game loads `found.Match.Map` first.
        client.MatchFound += found => client.ReportLoaded();
        client.Confirmed += confirmed => Apply(confirmed.Slot);
        client.MatchEnded += ended => Debug.Log($"The match has ended: {ended.Result.Ending}");
        await client.LoginAsync(guest: new() { DeviceSecret = PlayerPrefs.GetString("secret") });
        await client.ConnectAsync();
    }

    private void Update() => client.Poll();

    // Unity calls this before it reloads scripts, too.
    private void OnDisable() => client.Dispose();

    private void Apply(JudgedSlot slot)
    {
        if (slot.Phase == Phase.Playing && !hasGreeted)
        {
            hasGreeted = true;
            client.SendInput(new byte[] { 1 });
        }
        foreach (var played in slot.Events)
        {
            if (played.Input != null) Debug.Log($"Seat {played.Seat} has sent {played.Input.Payload.Length} bytes");
        }
    }
}
