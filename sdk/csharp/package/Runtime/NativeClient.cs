#nullable enable

using System;
using System.Runtime.InteropServices;
using System.Text;

namespace Muster
{
    /// <summary>The native library's client, as muster.h declares it. Messages pass encoded.</summary>
    internal sealed class NativeClient : SafeHandle
    {
#if UNITY_IOS && !UNITY_EDITOR
        private const string Library = "__Internal";
#else
        private const string Library = "muster_sdk";
#endif

        public NativeClient(byte[] config) : base(IntPtr.Zero, ownsHandle: true)
        {
            SetHandle(Marshal.AllocHGlobal(2 * IntPtr.Size));
            Marshal.WriteIntPtr(handle, IntPtr.Zero);
            try { Use(config, span => muster_open_encoded(this, span)); }
            catch (MusterException) { Dispose(); throw; }
            // The library may be missing, and then there is nothing to close.
            catch { SetHandleAsInvalid(); throw; }
        }

        public override bool IsInvalid => handle == IntPtr.Zero;

        public ulong Start(string method, byte[] request)
        {
            ulong call = 0;
            Use(request, span => muster_start_encoded(this, Text(method), span, out call));
            return call;
        }

        public byte[] Local(string method, byte[] request)
        {
            lock (this)
            {
                Span response = default;
                Use(request, span => muster_local_encoded(this, Text(method), span, out response));
                return response.ToArray();
            }
        }

        /// <summary>Gives no bytes if no event comes in time.</summary>
        public byte[] Poll(uint timeoutMs)
        {
            lock (this)
            {
                Check(muster_poll_encoded(this, 0, timeoutMs, out var next));
                return next.ToArray();
            }
        }

        protected override void Dispose(bool disposing)
        {
            lock (this) base.Dispose(disposing);
        }

        protected override bool ReleaseHandle()
        {
            muster_close(handle);
            Marshal.FreeHGlobal(handle);
            return true;
        }

        private void Use(byte[] message, Func<Span, IntPtr> function)
        {
            var pin = GCHandle.Alloc(message, GCHandleType.Pinned);
            try
            {
                lock (this) Check(function(new Span { Data = pin.AddrOfPinnedObject(), Size = (IntPtr)message.Length }));
            }
            finally { pin.Free(); }
        }

        private static byte[] Text(string text) => Encoding.UTF8.GetBytes(text + "\0");

        private static void Check(IntPtr fault)
        {
            if (fault == IntPtr.Zero) return;
            var delay = Marshal.ReadIntPtr(fault, 2 * IntPtr.Size);
            throw new MusterException(new CallError
            {
                Reason = (Reason)Marshal.ReadInt32(fault),
                Message = Marshal.PtrToStringUTF8(Marshal.ReadIntPtr(fault, IntPtr.Size)),
                RetryAfterMs = delay == IntPtr.Zero ? null : (ulong)Marshal.ReadInt64(delay),
            });
        }

        [StructLayout(LayoutKind.Sequential)]
        private struct Span
        {
            public IntPtr Data;
            public IntPtr Size;

            public readonly byte[] ToArray()
            {
                if (Size == IntPtr.Zero) return Array.Empty<byte>();
                var bytes = new byte[(int)Size];
                Marshal.Copy(Data, bytes, 0, bytes.Length);
                return bytes;
            }
        }

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        private static extern IntPtr muster_open_encoded(NativeClient client, Span config);
        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        private static extern IntPtr muster_start_encoded(NativeClient client, byte[] method, Span request, out ulong call);
        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        private static extern IntPtr muster_local_encoded(NativeClient client, byte[] method, Span request, out Span response);
        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        private static extern IntPtr muster_poll_encoded(NativeClient client, ulong call, uint timeoutMs, out Span next);
        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        private static extern IntPtr muster_close(IntPtr client);
    }
}
