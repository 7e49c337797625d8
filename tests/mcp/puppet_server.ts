// A server that a test plays itself: it joins its standard streams to a loopback port.
const connection = await Deno.connect({ hostname: "127.0.0.1", port: Number(Deno.args[0]) });
await Promise.race([
  Deno.stdin.readable.pipeTo(connection.writable, { preventClose: true }),
  connection.readable.pipeTo(Deno.stdout.writable),
]);
Deno.exit(0);
