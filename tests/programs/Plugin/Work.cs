namespace Plugin;

// Loaded into collectible contexts, from a file or from memory.
public static class Work
{
    public static long Run(long rounds)
    {
        var values = new List<Cell> { new(1) };
        for (long round = 0; round < rounds; round++)
        {
            values[0] = new Cell(values[0].Value * 31 + round);
        }
        return values[0].Value;
    }

    private readonly record struct Cell(long Value);
}
