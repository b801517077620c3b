#nullable enable

using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading.Tasks;

namespace Muster
{
    /// <summary>
    /// One player. Its I/O runs on a thread of its own. Events are raised, and calls are answered, only
    /// within <see cref="Poll"/>.
    /// </summary>
    public sealed partial class MusterClient : IDisposable
    {
        private readonly NativeClient native;
        private readonly Dictionary<ulong, Action<Answer>> calls = new();

        /// <summary>Takes URLs such as "http://127.0.0.1:7400". Nothing is sent until the first call.</summary>
        public MusterClient(params string[] gateways) : this(new Config { Gateways = gateways.ToList() }) { }

        public MusterClient(Config config) => native = new NativeClient(Encode(config));

        /// <summary>Handles all that has come. Call it once a frame, or give it a time to wait for the first event.</summary>
        public void Poll(TimeSpan timeout = default)
        {
            var timeoutMs = (uint)Math.Clamp(timeout.TotalMilliseconds, 0, uint.MaxValue);
            // A handler may dispose of the client.
            for (var bytes = native.Poll(timeoutMs); bytes.Length > 0; bytes = native.IsClosed ? Array.Empty<byte>() : native.Poll(0))
            {
                var next = new Reader(bytes).Message<ClientEvent>();
                if (next.Answer == null) Raise(next);
                else TakeCall(next.Answer.Call)?.Invoke(next.Answer);
            }
        }

        /// <summary>Drops the connections and joins the thread. Calls under way fail. Leave first to free the seat.</summary>
        public void Dispose()
        {
            native.Dispose();
            var error = new CallError { Reason = Reason.InvalidRequest, Message = "the client is closed" };
            ulong[] unanswered;
            lock (calls) unanswered = calls.Keys.ToArray();
            foreach (var call in unanswered) TakeCall(call)?.Invoke(new Answer { Error = error });
        }

        private Action<Answer>? TakeCall(ulong call)
        {
            lock (calls) return calls.Remove(call, out var finish) ? finish : null;
        }

        private Task<T> Start<T>(string method, IMessage request) where T : IMessage, new()
        {
            var result = new TaskCompletionSource<T>();
            lock (calls)
            {
                calls[native.Start(method, Encode(request))] = answer =>
                {
                    if (answer.Error != null) result.SetException(new MusterException(answer.Error));
                    else result.SetResult(new Reader(answer.Response).Message<T>());
                };
            }
            return result.Task;
        }

        private T Local<T>(string method, IMessage request) where T : IMessage, new() =>
            new Reader(native.Local(method, Encode(request))).Message<T>();

        private static byte[] Encode(IMessage message) => Writer.Encode(message.Write);
    }
}
