// Stands in for the little of Unity that the sample uses, and runs the sample until it hears both seats.

using System;
using System.Collections.Generic;
using System.Reflection;
using System.Threading;

namespace UnityEngine
{
    public class MonoBehaviour { }

    public static class PlayerPrefs
    {
        private static readonly Dictionary<string, string> Values = new();
        public static bool HasKey(string key) => Values.ContainsKey(key);
        public static void SetString(string key, string value) => Values[key] = value;
        public static string GetString(string key) => Values[key];
    }

    public static class Debug
    {
        public static int Greetings { get; private set; }

        public static void Log(string line)
        {
            Console.WriteLine(line);
            if (line.StartsWith("Seat", StringComparison.Ordinal)) Greetings++;
        }
    }

    internal static class Scene
    {
        private static void Main(string[] arguments)
        {
            var script = new QuickMatch { gateway = arguments[0] };
            void Send(string name) => typeof(QuickMatch).GetMethod(name, BindingFlags.NonPublic | BindingFlags.Instance).Invoke(script, null);
            for (Send("OnEnable"); Debug.Greetings < 2; Thread.Sleep(16)) Send("Update");
            Send("OnDisable");
        }
    }
}
