namespace Shop;

public sealed class Item(int id, Item? neighbour)
{
    public string Name { get; } = id.ToString("D12", null);
    public int[] Counts { get; } = [id, 1, 2, 3, 4, 5, 6, 7];
    public Detail Detail { get; } = new(id);
    public Item? Neighbour { get; } = neighbour;
}

public sealed record Detail(long Id, long Created = 0, long Changed = 0, long Version = 0);

public sealed class Vertex
{
    public Vertex? A, B, C, D, E, F, G, H;
}

// Heaps of about as many objects as are asked for.
public static class Large
{
    private static readonly List<object> Held = [];

    // As in a cache: lists of items with a few parts each, and links between the items. An object
    // takes 52 bytes on average.
    public static void Forest(int objects)
    {
        var random = new Random(1);
        for (int id = 0; id < objects / 4;)
        {
            var items = new List<Item>(1000);
            while (items.Count < 1000)
            {
                items.Add(new Item(id++, items.Count == 0 ? null : items[random.Next(items.Count)]));
            }
            Held.Add(items);
        }
    }

    public static void Chain(int objects)
    {
        Link? head = null;
        for (int count = 0; count < objects; count++)
        {
            head = new Link(head);
        }
        Held.Add(head!);
    }

    // Eight references each, to any other.
    public static void Dense(int objects)
    {
        var random = new Random(1);
        Vertex[] all = [.. Enumerable.Range(0, objects).Select(_ => new Vertex())];
        Vertex Any() => all[random.Next(objects)];
        foreach (Vertex one in all)
        {
            (one.A, one.B, one.C, one.D, one.E, one.F, one.G, one.H) = (Any(), Any(), Any(), Any(), Any(), Any(), Any(), Any());
        }
        Held.Add(all[0]);
    }
}
