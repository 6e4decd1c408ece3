// For a runtime that is too old.
Console.WriteLine("ready");
Console.In.ReadToEnd();
