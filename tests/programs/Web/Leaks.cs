using Microsoft.Extensions.Caching.Memory;

public sealed class Session : IDisposable
{
    private readonly byte[] state = new byte[2000];

    public void Dispose() => state[0] = 0;
}

// Of the three caches, only the first can grow for ever.
public static class Leaks
{
    private static readonly MemoryCache Unbounded = new(new MemoryCacheOptions());
    private static readonly MemoryCache Expiring = new(new MemoryCacheOptions());
    private static readonly MemoryCache Limited = new(new MemoryCacheOptions { SizeLimit = 10_000 });

    public static void Plant(IServiceProvider root)
    {
        for (int count = 0; count < 2000; count++)
        {
            root.GetRequiredService<Session>();
            Unbounded.Set($"key {count}", new Session());
            Expiring.Set(count, new Session(), TimeSpan.FromHours(1));
            Limited.Set(count, new Session(), new MemoryCacheEntryOptions { Size = 1 });
        }
    }
}
