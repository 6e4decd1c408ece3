extern alias plugin;

using System.Runtime.CompilerServices;

namespace Placed
{
    // Different things whose short names are the same. Those of the stock come with a line of input.
    public static class Namesakes
    {
        private static readonly List<object> Kept = [];
        private static readonly TaskCompletionSource Never = new();

        public static void Run()
        {
            Keep<Sales.Item>(300);
            Kept.AddRange([Wait(1), Wait(2), Wait("one")]);
            Console.WriteLine("ready");
            Console.ReadLine();
            Keep<Stock.Item>(500);
            for (int count = 0; count < 70; count++)
            {
                Kept.Add(count < 20 ? new Plugin.Keeper() : RuntimeHelpers.GetUninitializedObject(typeof(plugin::Plugin.Keeper)));
            }
            Console.WriteLine("done");
            Console.ReadLine();
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        private static void Keep<T>(int count) where T : struct
        {
            for (Shelf<T>.First = new Version(); count > 0; count--)
            {
                Kept.Add(new List<T>());
            }
        }

        private static async Task Wait(int number) => await Never.Task; // of a number

        private static async Task Wait(string text) => await Never.Task; // of a text
    }

    public static class Shelf<T>
    {
        public static object? First { get; set; }
    }
}

namespace Sales
{
    public struct Item;
}

namespace Stock
{
    public struct Item;
}

namespace Plugin
{
    public class Keeper;
}
