namespace Collected;

// Short-lived trees beside a live heap of such trees.
internal static class Churn
{
    private const int Depth = 5;
    private const int TreeBytes = 40 * ((2 << Depth) - 1);

    private sealed class Node(Node? left, Node? right, long value)
    {
        public long Sum() => value + (left?.Sum() ?? 0) + (right?.Sum() ?? 0);
    }

    private static Node Build(int depth, long value) =>
        depth == 0 ? new Node(null, null, value) : new Node(Build(depth - 1, value + 1), Build(depth - 1, value + 2), value);

    // One tree in `keptEvery` takes the place of a live one. Zero for none.
    public static object Run(int liveMegabytes, int allocatedMegabytes, int keptEvery)
    {
        Node[] live = [.. Enumerable.Range(0, (int)(liveMegabytes * 1_000_000L / TreeBytes) + 1).Select(index => Build(Depth, index))];
        var random = new Random(1);
        long sum = 0;
        for (long round = 0; round < allocatedMegabytes * 1_000_000L / TreeBytes; round++)
        {
            Node tree = Build(Depth, round);
            sum += tree.Sum();
            if (keptEvery != 0 && round % keptEvery == 0)
            {
                live[random.Next(live.Length)] = tree;
            }
        }
        return sum + live.Sum(tree => tree.Sum());
    }
}
