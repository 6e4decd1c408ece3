// Prices orders for a few seconds. It has one planted fault, which the profile shows.
using System.Diagnostics;
using System.Text.Json;

namespace Orders;

public record Customer(string Email, decimal Discount);

public record Order(string Email, decimal[] Prices);

public class Checkout(List<Customer> customers)
{
    public string Process(string request)
    {
        Order order = JsonSerializer.Deserialize<Order>(request)!;
        Customer customer = FindCustomer(order.Email);
        decimal total = order.Prices.Sum() * (1 - customer.Discount);
        return JsonSerializer.Serialize(new { order.Email, Total = total });
    }

    // The fault: a linear search where a dictionary would do.
    private Customer FindCustomer(string email)
    {
        foreach (Customer customer in customers)
        {
            if (customer.Email.ToLowerInvariant() == email)
            {
                return customer;
            }
        }
        throw new KeyNotFoundException(email);
    }
}

public static class Program
{
    public static void Main()
    {
        var customers = Enumerable.Range(0, 400)
            .Select(number => new Customer($"Customer{number}@example.org", number % 5 / 100m))
            .ToList();
        var checkout = new Checkout(customers);
        var random = new Random(1);
        long processed = 0;
        for (var clock = Stopwatch.StartNew(); clock.Elapsed.TotalSeconds < 4; processed++)
        {
            var order = new Order($"customer{random.Next(customers.Count)}@example.org", [9.99m, 24.5m]);
            checkout.Process(JsonSerializer.Serialize(order));
        }
        Console.WriteLine($"{processed} orders processed");
    }
}
