// Compiled by Roslyn, which is the workload, and then run.
using System;
using System.Linq;
using System.Text.Json;
using System.Threading.Tasks;

var types = typeof(object).Assembly.GetExportedTypes().OrderBy(type => type.FullName, StringComparer.Ordinal);
var lengths = await Task.WhenAll(types.Select(type => Task.Run(() =>
{
    try { return JsonSerializer.Serialize(type.GetMethods().Select(method => method.Name).Order()).Length + type.BaseType!.Name.Length; }
    catch (NullReferenceException) { return -1; }
})));
Console.WriteLine($"{lengths.Length} {lengths.Sum()} {lengths.Count(length => length < 0)}");
