// The same tests for every framework: each project says what Test, Case and Tests stand for. Classes run in parallel.
namespace Suite;

[Tests]
public class SlowTests
{
    [Test]
    public void Spins() => Burn.Cpu(600);

    [Test]
    public void Allocates() => Burn.Bytes(400);

    [Test]
    public void Fails()
    {
        Burn.Cpu(50);
        throw new InvalidOperationException("as planned"); // line: fails
    }

    [Cases]
    [Case(50)]
    [Case(150)]
    public void Cases(int milliseconds) => Burn.Cpu(milliseconds);
}

[Tests]
public class AsyncTests
{
    [Test]
    public async Task Awaits()
    {
        Burn.Cpu(100);
        await Task.Delay(20).ConfigureAwait(false);
        Task unawaited = Task.Run(() => Burn.Cpu(200));
        Burn.Cpu(100);
        Burn.Bytes(200);
        await unawaited;
    }

    [Test]
    public async Task Sleeps() => await Task.Delay(700);

    [Test]
    public Task ReturnsATask() => Task.Run(() => Parallel.For(0, 4, _ => Burn.Cpu(50)));

    [Test]
    public void CallsAnother() => new Derived().Inherited();
}

public abstract class Base<T>
{
    [Test]
    public void Inherited() => Burn.Cpu(100);

    [Test]
    public async Task InheritedAsync()
    {
        await Task.Yield();
        Burn.Cpu(100);
    }
}

[Tests]
public class Derived : Base<string>;
