namespace Plugin;

// Its static field lives as long as its context does.
public sealed class Keeper
{
    public static object? Kept { get; private set; }

    public Keeper(object kept) => Kept = kept;
}
