using System.Diagnostics;
using System.Net;
using System.Net.Sockets;

namespace Awaiting;

// Two requests over one connection. In between, the pool starts a read on it to see whether it is alive.
internal static class Pooled
{
    // Prints the seconds that the second takes.
    public static async Task Run()
    {
        var listener = new TcpListener(IPAddress.Loopback, 0);
        listener.Start();
        new Thread(() => Serve(listener)) { IsBackground = true }.Start();
        // The pool looks at its connections once a second.
        using var client = new HttpClient(new SocketsHttpHandler { UseProxy = false, PooledConnectionIdleTimeout = TimeSpan.FromSeconds(4) });
        string url = $"http://{listener.LocalEndpoint}/";
        await client.GetStringAsync(url);
        await Task.Delay(2000);
        long start = Stopwatch.GetTimestamp();
        await Second(client, url);
        Console.WriteLine(Stopwatch.GetElapsedTime(start).TotalSeconds);
    }

    private static async Task Second(HttpClient client, string url) => await client.GetStringAsync(url);

    private static void Serve(TcpListener listener)
    {
        using Socket connection = listener.AcceptSocket();
        for (byte[] request = new byte[4096]; connection.Receive(request) > 0;)
        {
            Thread.Sleep(200);
            connection.Send("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"u8);
        }
    }
}
