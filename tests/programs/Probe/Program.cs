// Workloads whose right profile is known by construction. The first argument picks one.
using System.Globalization;
using Probe;

double Number(int index) => double.Parse(args[index], CultureInfo.InvariantCulture);

switch (args[0])
{
    case "shares": Shares.Run(args[1], Number(2)); break;
    case "fixed": FixedWork.Run((int)Number(1), (int)Number(2)); break;
    case "names": Names.Run(); break;
    case "purposes": Purposes.Run(args[1], Number(2)); break;
    case "inlining": Inlining.Run(Number(1)); break;
    case "versions": Versions.Run(args[1]); break;
    case "unloading": Unloading.Run(); break;
    case "waits": Waits.Run(Number(1)); break;
    case "serve": Waits.Serve(); break;
    case "gc": Runtime.Collect(Number(1)); break;
    case "jit": Runtime.Compile(Number(1)); break;
    case "faults": Runtime.Fault(Number(1)); break;
    case "faults-on-native-thread": Runtime.FaultOnNativeThread(); break;
    case "filters": Filters.Run(); break;
    case "allocations": Allocations.Run(args[1], (int)Number(2)); break;
    case "lopsided": Allocations.Lopsided((int)Number(1)); break;
    case "shapes": Allocations.Shapes((int)Number(1)); break;
    case "loop": Allocations.Loop((int)Number(1), (int)Number(2)); break;
    case "loop-unloading":
        Burn.Start("emitter", Unloading.DynamicMethodsForever);
        Allocations.Loop((int)Number(1), (int)Number(2));
        break;
    case "retention": Retention.Run(args[1], Number(2)); break;
    case "generations": Retention.Generations(); break;
    case "collections": Collections.Run(); break;
    case "blocks": NativeBlocks.Run(); break;
    case "storm": NativeBlocks.Storm((int)Number(1)); break;
    case "resident": NativeBlocks.Resident(); break;
    case "huge-block": NativeBlocks.HugeBlock(); break;
    case "happenings": Happenings.Run(); break;
    case "planted": Planted.Run(args[1]); break;
    case "hookloop": Hooked.Loop((int)Number(1)); break;
    case "recursion": Recursion.Serve(); break;
    case "fixedrate": FixedRate.Run((int)Number(1), Number(2)); break;
    case "switching": Switching.Run((int)Number(1)); break;
    case "takesignal": Neighbours.TakeSignal(ignores: args[1] == "ignore"); break;
    case "sigwait": Console.WriteLine(Neighbours.work_and_read_signals()); break;
    case "smallstack": Neighbours.SmallStack((long)Number(1), (long)Number(2), startsHigh: args.Length > 3); break;
    case "vitals": Vitals.Run(); break;
    case "lookalike": LookAlike.Run(); break;
    case "crowded": Crowded.Run(); break;
    case "leafwait": Native.native_wait_in_leaf(3); break;
    case "churn": return Churn.Run(Number(1), withWaits: args.Length > 2);
    case "calls": Console.WriteLine(Native.native_count_disturbed_calls((int)Number(1))); break;
    case "echo": Console.Write($"{string.Join('|', args[2..])}:{Console.In.ReadToEnd()}"); return (int)Number(1);
    case "crash": Burn.For(0.5); throw new InvalidOperationException("planted");
    case "empty": break;
    default: return 2;
}
return 0;
