using System.Text.Json;
using BenchmarkDotNet.Analysers;
using BenchmarkDotNet.Diagnosers;
using BenchmarkDotNet.Engines;
using BenchmarkDotNet.Exporters;
using BenchmarkDotNet.Loggers;
using BenchmarkDotNet.Reports;
using BenchmarkDotNet.Running;
using BenchmarkDotNet.Validators;
using static System.FormattableString;

namespace Clrscope;

/// <summary>
/// Records the measured iterations of each benchmark, and prints its hot lines. That is an extra run, so the
/// benchmark's times do not change.
/// </summary>
/// <param name="allocations">Whether to show the lines that allocate too.</param>
public sealed class ClrscopeDiagnoser(bool allocations = false) : IDiagnoser
{
    // The engine sends these around the timed part, so set-up, clean-up and its forced GCs are left out.
    private const string MeasuredPart = "BenchmarkDotNet.EngineEventSource/WorkloadActual";
    private const int MostLines = 5;

    private readonly List<(LogKind Kind, string Text)> results = [];
    private readonly HashSet<string> paths = [];
    private Recording? recording;

    /// <inheritdoc/>
    public IEnumerable<string> Ids => [nameof(ClrscopeDiagnoser)];

    /// <inheritdoc/>
    public IEnumerable<IExporter> Exporters => [];

    /// <inheritdoc/>
    public IEnumerable<IAnalyser> Analysers => [];

    /// <inheritdoc/>
    public RunMode GetRunMode(BenchmarkCase benchmarkCase) => RunMode.ExtraRun;

    /// <inheritdoc/>
    public IEnumerable<Metric> ProcessResults(DiagnoserResults results) => [];

    /// <inheritdoc/>
    public IEnumerable<ValidationError> Validate(ValidationParameters validationParameters)
    {
        try
        {
            _ = Profiler.ExecutablePath;
            return [];
        }
        catch (Exception error) when (error is ClrscopeException or PlatformNotSupportedException)
        {
            return [new ValidationError(isCritical: true, error.Message)];
        }
    }

    /// <inheritdoc/>
    public void Handle(HostSignal signal, DiagnoserActionParameters parameters)
    {
        // The benchmark waits for this method, for good if it throws.
        try
        {
            if (signal == HostSignal.BeforeProcessStart && parameters.Process is { } process)
            {
                // The JIT then tells which methods it has inlined.
                process.StartInfo.Environment.TryAdd("DOTNET_RichDebugInfo", "1");
            }
            else if (signal == HostSignal.BeforeActualRun)
            {
                results.Add((LogKind.Header, parameters.BenchmarkCase.DisplayInfo));
                string[] options = ["--cpu", "--rate", "1000", "--during", MeasuredPart];
                recording = Profiler.StartRecording(
                    parameters.Process.Id, NewPath(parameters), allocations ? [.. options, "--alloc"] : options);
            }
            else if (signal is HostSignal.AfterActualRun or HostSignal.AfterProcessExit)
            {
                Finish(Interlocked.Exchange(ref recording, null));
            }
        }
        catch (Exception error) when (error is ClrscopeException or IOException or UnauthorizedAccessException)
        {
            results.Add((LogKind.Error, error.Message));
        }
    }

    /// <inheritdoc/>
    public void DisplayResults(ILogger logger)
    {
        results.ForEach(line => logger.WriteLine(line.Kind, line.Text));
        results.Clear();
    }

    private string NewPath(DiagnoserActionParameters parameters)
    {
        BenchmarkCase benchmark = parameters.BenchmarkCase;
        string whole = $"{benchmark.Descriptor.Type.Name}.{benchmark.Descriptor.WorkloadMethod.Name}"
            + string.Concat(benchmark.Parameters.Items.Select(each => $"-{each.Name}={each.ToDisplayText()}"));
        string name = string.Concat(whole.Take(150).Select(each => char.IsAsciiLetterOrDigit(each) || each is '.' or '-' or '=' ? each : '_'));
        string folder = Directory.CreateDirectory(parameters.Config.ArtifactsPath).FullName;
        // Several jobs run the same benchmark.
        return Enumerable.Range(1, int.MaxValue)
            .Select(number => Path.Combine(folder, number == 1 ? $"{name}.clrscope" : Invariant($"{name}-{number}.clrscope")))
            .First(paths.Add);
    }

    private void Finish(Recording? ended)
    {
        if (ended == null)
        {
            return;
        }
        ended.Stop();
        AddLines(ended.ReportJson("--metric", "cpu"), "CPU time");
        if (allocations)
        {
            AddLines(ended.ReportJson("--metric", "alloc"), "Allocated bytes");
        }
        results.Add((LogKind.Info, $"  Recording: {ended.Path}"));
        results.Add((LogKind.Default, ""));
    }

    private void AddLines(JsonElement report, string title)
    {
        double total = report.Number("total");
        string margin = report.Field("share_error") is { } error ? Invariant($", ±{100 * error.GetDouble():F1} points") : "";
        results.Add((LogKind.Info, Invariant($"  {title} by line, from {report.Number("samples"):N0} samples{(total != 0 ? margin : "")}")));
        var lines = report.Rows("mine")
            .SelectMany(function => function.Rows("lines"), (function, line) => (Name: function.Text("name"), Line: line))
            .Where(each => each.Line.Number("total") >= total / 100)
            .OrderByDescending(each => each.Line.Number("total"));
        foreach (var (name, line) in lines.Take(MostLines))
        {
            string place = name.StartsWith("BenchmarkDotNet.Autogenerated.", StringComparison.Ordinal) ? "BenchmarkDotNet's loop, and what was inlined into it"
                : line.Field("file") == null ? name
                : Invariant($"{name}  {line.Text("file")}:{line.Number("line")}");
            string callee = line.Field("mostly_in") == null ? "" : $", mostly in {line.Text("mostly_in")}";
            results.Add((LogKind.Statistic, Invariant($"  {100 * line.Number("total") / total,5:F1}%  {Printable(place + callee)}")));
        }
    }

    private static string Printable(string text) => string.Concat(text.Select(each => char.IsControl(each) ? '?' : each));
}
