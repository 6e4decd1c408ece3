#nullable disable
using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Bank;

public interface INamed
{
    string Name { get; }
}

public sealed class Home
{
    public string City;
}

public sealed class Client : INamed
{
    public string Title = "Dr";
    public Home Home;
    public int[] Scores;
    public Action Changed;

    public string Name { get; set; }
    public Client Partner { get; set; }
    public INamed Agent { get; set; }
}

public sealed class Loan
{
    public Client Client;
    public Client Guarantor;
}

// Each line that ends with a comment throws, because the expression in the comment is null.
public sealed class Nulls
{
    private static readonly List<Exception> Kept = [];
    private static Loan current = new();
    private static long sink;
    private Client owner;

    public static void Plant()
    {
        var loan = new Loan { Client = new() { Partner = new() } };
        var named = new Client { Name = "A" };
        foreach (Action work in new Action[]
        {
            () => Fields(loan, "to "), () => Argument(null), () => SecondOfTwo(named, new()), () => Properties(loan.Client),
            () => Local(loan), () => Store(loan), () => StoreReference(loan), () => Array(loan.Client), () => Item([loan], 0),
            () => Interface(named), () => Delegate(named), Static, new Nulls().OwnField, () => Result(loan), () => Guarded(loan),
            () => Loop([named, null]), () => Awaited(loan).GetAwaiter().GetResult(), () => Captured(loan),
        })
        {
            try
            {
                work();
            }
            catch (NullReferenceException error)
            {
                Kept.Add(error);
            }
        }
        current = new();
    }

    public static void Crash() => Fields(new Loan { Client = new() }, "to ");

    [MethodImpl(NoInlining)]
    private static void Fields(Loan loan, string prefix) =>
        Use(prefix + loan.Client.Title + loan.Client.Home.City.Trim()); // null: loan.Client.Home

    [MethodImpl(NoInlining)]
    private static void Argument(Loan loan) => Use(loan.Client.Title); // null: loan

    [MethodImpl(NoInlining)]
    private static void SecondOfTwo(Client one, Client other) => sink += one.Name.Length + other.Name.Length; // null: other.Name

    [MethodImpl(NoInlining)]
    private static void Properties(Client client) => Use(client.Partner.Partner.Name.Trim()); // null: client.Partner.Partner

    [MethodImpl(NoInlining)]
    private static void Local(Loan loan)
    {
        Client client = Same(loan.Client);
        Use(loan);
        Use(loan.Client.Title + client.Home.City); // null: client.Home
        Use(client);
    }

    [MethodImpl(NoInlining)]
    private static void Store(Loan loan) => loan.Guarantor.Home = null; // null: loan.Guarantor

    [MethodImpl(NoInlining)]
    private static void StoreReference(Loan loan) => loan.Client.Home.City = loan.Client.Title; // null: loan.Client.Home

    [MethodImpl(NoInlining)]
    private static void Array(Client client) => sink += client.Partner.Scores[2]; // null: client.Partner.Scores

    [MethodImpl(NoInlining)]
    private static void Item(Loan[] loans, int index) => Use(loans[index].Guarantor.Home); // null: loans[index].Guarantor

    [MethodImpl(NoInlining)]
    private static void Interface(Client client) => Use(client.Agent.Name); // null: client.Agent

    [MethodImpl(NoInlining)]
    private static void Delegate(Client client) => client.Changed(); // null: client.Changed

    [MethodImpl(NoInlining)]
    private static void Static() => Use(current.Guarantor.Home); // null: Nulls.current.Guarantor

    [MethodImpl(NoInlining)]
    private void OwnField() => Use((owner = Same(owner)) == null ? owner.Home : null); // null: owner

    [MethodImpl(NoInlining)]
    private static void Result(Loan loan) => Use(Same(loan.Guarantor).Home); // null: Nulls.Same(loan.Guarantor)

    [MethodImpl(NoInlining)]
    private static void Guarded(Loan loan) => Use(loan.Guarantor?.Title + loan.Client.Home.City); // null: loan.Client.Home

    [MethodImpl(NoInlining)]
    private static void Loop(List<Client> clients)
    {
        foreach (Client each in clients)
        {
            Use(clients.Count + each.Title); // null: each
            Use(each);
        }
    }

    private static async Task Awaited(Loan loan)
    {
        await Task.Yield();
        Use(loan.Guarantor.Title); // null: loan.Guarantor
    }

    [MethodImpl(NoInlining)]
    private static void Captured(Loan loan) => Same<Action>(() => Use(loan.Client.Home.City))(); // null: loan.Client.Home

    [MethodImpl(NoInlining)]
    private static T Same<T>(T value) => value;

    [MethodImpl(NoInlining)]
    private static void Use(object value) => sink += value == null ? 0 : 1;
}
