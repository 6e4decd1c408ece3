global using CaseAttribute = Xunit.InlineDataAttribute;
global using CasesAttribute = Xunit.TheoryAttribute;
global using TestAttribute = Xunit.FactAttribute;

namespace Suite;

[AttributeUsage(AttributeTargets.Class)]
public sealed class TestsAttribute : Attribute;
