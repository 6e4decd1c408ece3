using System.Diagnostics;
using Xunit;

namespace Suite;

// Something for `clrscope run -- dotnet test` to find.
public class SlowTests
{
    [Fact]
    public void Spins()
    {
        long rounds = 0;
        for (var clock = Stopwatch.StartNew(); clock.ElapsedMilliseconds < 1500;)
        {
            rounds++;
        }
        Assert.True(rounds > 0);
    }
}
