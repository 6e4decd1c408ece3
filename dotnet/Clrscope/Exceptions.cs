namespace Clrscope;

/// <summary>clrscope could not do what was asked. The message names the cause and the next step.</summary>
/// <param name="message">What went wrong.</param>
/// <param name="inner">The error that caused it, if any.</param>
public sealed class ClrscopeException(string message, Exception? inner = null) : Exception(message, inner);

/// <summary>An assertion of <see cref="ClrAssert"/> does not hold. Every test framework shows it as a failure.</summary>
/// <param name="message">What was expected, what was found, and the code that is responsible.</param>
public sealed class ClrAssertException(string message) : Exception(message);
