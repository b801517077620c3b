#nullable enable

using System;
using System.IO;
using System.Text;

namespace Muster
{
    internal interface IMessage
    {
        void Write(Writer writer);
        void Read(int number, Reader reader);
    }

    /// <summary>Writes the fields of one message, in Protocol Buffers' encoding.</summary>
    internal sealed class Writer
    {
        private readonly MemoryStream bytes = new();

        public static byte[] Encode(Action<Writer> write)
        {
            var writer = new Writer();
            write(writer);
            return writer.bytes.ToArray();
        }

        public void Bool(int number, bool value) => Uint64(number, value ? 1ul : 0);
        public void Int32(int number, int value) => Int64(number, value);
        public void Uint32(int number, uint value) => Uint64(number, value);
        public void Int64(int number, long value) => Uint64(number, unchecked((ulong)value));
        public void Float(int number, float value) => Fixed(number, BitConverter.GetBytes(value));
        public void Double(int number, double value) => Fixed(number, BitConverter.GetBytes(value));
        public void Fixed64(int number, ulong value) => Fixed(number, BitConverter.GetBytes(value));
        public void String(int number, string? value) => Bytes(number, Encoding.UTF8.GetBytes(value ?? ""));
        public void Message(int number, IMessage value) => Entry(number, value.Write);
        public void Entry(int number, Action<Writer> write) => Bytes(number, Encode(write));

        public void Uint64(int number, ulong value)
        {
            Tag(number, WireType.Varint);
            Varint(value);
        }

        public void Bytes(int number, byte[] value)
        {
            Tag(number, WireType.Delimited);
            Varint((ulong)value.Length);
            bytes.Write(value, 0, value.Length);
        }

        private void Fixed(int number, byte[] value)
        {
            Tag(number, value.Length == 4 ? WireType.FourBytes : WireType.EightBytes);
            bytes.Write(value, 0, value.Length);
        }

        private void Tag(int number, WireType type) => Varint((ulong)(number << 3 | (int)type));

        private void Varint(ulong value)
        {
            for (; value >= 128; value >>= 7) bytes.WriteByte((byte)(value & 127 | 128));
            bytes.WriteByte((byte)value);
        }
    }

    internal enum WireType { Varint = 0, EightBytes = 1, Delimited = 2, FourBytes = 5 }
}
