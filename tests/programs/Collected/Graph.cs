namespace Collected;

// Threads rewire graphs at random. Each edge has a copy of its target's number beside it, and each node
// bytes that follow from its number, so an object that was freed too early shows.
internal static class Graph
{
    private sealed class Node(long number, int edges, int bytes)
    {
        public readonly long Number = number;
        public readonly (Node? Target, long Number)[] Edges = new (Node?, long)[edges];
        public readonly byte[] Bytes = [.. Enumerable.Repeat((byte)number, bytes)];
    }

    public static object Mutate(int threads, int rounds)
    {
        long[] sums = new long[threads];
        Thread[] all = [.. Enumerable.Range(0, threads).Select(seed => new Thread(() => sums[seed] = Mutate(new Random(seed), rounds)))];
        Array.ForEach(all, thread => thread.Start());
        Array.ForEach(all, thread => thread.Join());
        return sums;
    }

    private static long Mutate(Random random, int rounds)
    {
        var roots = new Node[200];
        long sum = 0;
        for (int round = 0; round < rounds; round++)
        {
            bool isLarge = random.Next(2000) == 0;
            var node = new Node(round, 1 + random.Next(isLarge ? 8000 : 3), random.Next(random.Next(100) == 0 ? 20_000 : 60));
            Node? place = roots[random.Next(roots.Length)];
            for (int steps = random.Next(5); place is not null && steps > 0; steps--)
            {
                (Node? next, long number) = place.Edges[random.Next(place.Edges.Length)];
                if (next is not null && (next.Number != number || next.Bytes.AsSpan().ContainsAnyExcept((byte)number)))
                {
                    throw new InvalidDataException($"node {number} is damaged");
                }
                sum = (sum * 31) + number;
                place = next ?? place;
            }
            if (place is null || random.Next(50) == 0)
            {
                roots[random.Next(roots.Length)] = node;
            }
            else if (random.Next(4) == 0)
            {
                place.Edges[random.Next(place.Edges.Length)] = (node, round);
            }
        }
        return sum;
    }
}
