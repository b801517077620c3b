#nullable enable

using System;

namespace Muster
{
    /// <summary>A refusal by the cluster, or a failure to reach it.</summary>
    public sealed class MusterException : Exception
    {
        public MusterException(CallError error) : base(error.Message)
        {
            Reason = error.Reason;
            RetryAfter = error.RetryAfterMs is { } delay ? TimeSpan.FromMilliseconds(delay) : null;
        }

        public Reason Reason { get; }

        /// <summary>Set if the server knows how long to wait before trying again.</summary>
        public TimeSpan? RetryAfter { get; }
    }
}
