#nullable enable

using System;
using System.Collections.Generic;
using System.Text;

namespace Muster
{
    /// <summary>The value of one encoded field: a number, or a range of bytes.</summary>
    internal readonly struct Reader
    {
        private readonly ulong number;
        private readonly ArraySegment<byte> bytes;

        private Reader(ulong number) => (this.number, bytes) = (number, default);
        public Reader(ArraySegment<byte> bytes) => (number, this.bytes) = (0, bytes);

        public bool Bool() => number != 0;
        public int Int32() => unchecked((int)number);
        public uint Uint32() => unchecked((uint)number);
        public long Int64() => unchecked((long)number);
        public ulong Uint64() => number;
        public float Float() => BitConverter.ToSingle(bytes);
        public double Double() => BitConverter.ToDouble(bytes);
        public ulong Fixed64() => BitConverter.ToUInt64(bytes);
        public string String() => bytes.Count == 0 ? "" : Encoding.UTF8.GetString(bytes);
        public byte[] Bytes() => bytes.AsSpan().ToArray();

        public T Message<T>() where T : IMessage, new()
        {
            var message = new T();
            for (int place = 0; place < bytes.Count;)
            {
                var (field, value) = Field(ref place);
                message.Read(field, value);
            }
            return message;
        }

        /// <summary>Reads a list's numbers, which may come one by one or together.</summary>
        public void Packed(Action<Reader> add)
        {
            if (bytes.Array == null) add(this);
            for (int place = 0; place < bytes.Count;) add(new Reader(Varint(ref place)));
        }

        public void Entry<TKey, TValue>(Dictionary<TKey, TValue> map, Func<Reader, TKey> readKey, Func<Reader, TValue> readValue)
        {
            Reader key = default, value = default;
            for (int place = 0; place < bytes.Count;)
            {
                var (field, part) = Field(ref place);
                (key, value) = field == 1 ? (part, value) : (key, part);
            }
            map[readKey(key)] = readValue(value);
        }

        private (int, Reader) Field(ref int place)
        {
            int tag = (int)Varint(ref place);
            var type = (WireType)(tag & 7);
            if (type == WireType.Varint) return (tag >> 3, new Reader(Varint(ref place)));
            int length = type == WireType.Delimited ? (int)Varint(ref place) : type == WireType.FourBytes ? 4 : 8;
            place += length;
            return (tag >> 3, new Reader(bytes.Slice(place - length, length)));
        }

        private ulong Varint(ref int place)
        {
            ulong value = 0;
            for (int shift = 0; ; shift += 7)
            {
                value |= (ulong)(bytes[place] & 127) << shift;
                if (bytes[place++] < 128) return value;
            }
        }
    }
}
