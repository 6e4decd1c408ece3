using BenchmarkDotNet.Configs;

namespace Clrscope;

/// <summary>Adds a <see cref="ClrscopeDiagnoser"/> to the benchmarks of a class or an assembly.</summary>
/// <param name="allocations">Whether to show the lines that allocate too.</param>
[AttributeUsage(AttributeTargets.Class | AttributeTargets.Assembly)]
public sealed class ClrscopeDiagnoserAttribute(bool allocations = false) : Attribute, IConfigSource
{
    /// <inheritdoc/>
    public IConfig Config { get; } = ManualConfig.CreateEmpty().AddDiagnoser(new ClrscopeDiagnoser(allocations));
}
