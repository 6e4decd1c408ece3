// Calls and types that are easily taken for their neighbours. The argument picks which.
using Placed;

switch (args[0])
{
    case "lines": Lines.Run(); break;
    case "waits": Waits.Run(); break;
    case "tails": Tails.Run(); break;
    case "namesakes": Namesakes.Run(); break;
    default: return 2;
}
return 0;
