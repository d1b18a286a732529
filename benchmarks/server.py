"""The server under load: python benchmarks/server.py DATA [SECONDS]

It starts `arcspan serve` on a free loopback port. Sixteen clients, each on a connection of its own, send one sentence
of English EWT dev a request, and check each reply. The clients share the machine with the server. A second, shorter run
adds one client that sends large texts and one that sends slow grammars. Memory is read from /proc, so it needs Linux.
"""

import asyncio
import json
import os
import re
import statistics
import subprocess
import sys
import time
from itertools import cycle
from pathlib import Path

import arcspan

CLIENTS = 16
SLOW_GRAMMAR = "\n".join(f"N{a} -> 'w' | " + " | ".join(f"N{b} N{(a + b) % 40}" for b in range(40)) for a in range(40))


def encoded(path, **fields):
    body = json.dumps(fields).encode()
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    return f"{head}\r\n\r\n".encode() + body


def letters(text):
    return "".join(text.split())


def parsed_letters(reply):
    sentences = json.loads(reply)["sentences"]
    return letters("".join(one["text"] for one in sentences if any(word["head"] == 0 for word in one["words"])))


async def client(port, requests, until, waits, errors):
    """`requests` are pairs of a request and the text that its reply must hold, if any."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    for request, expected in cycle(requests):
        if (started := time.perf_counter()) > until:
            break
        writer.write(request)
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        waits.append(time.perf_counter() - started)
        if not head.startswith(b"HTTP/1.1 200") or (expected and letters(expected) != parsed_letters(body)):
            errors.append(body[:200])
    writer.close()


def megabytes(pid):
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def processor_seconds(pid):
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13])) / os.sysconf(
        "SC_CLK_TCK"
    )


async def load(title, pid, port, requests, seconds, heavy=()):
    waits, errors, heavy_waits, refusals, memory = [], [], [], [], []
    until, spent = time.perf_counter() + seconds, processor_seconds(pid)
    clients = [client(port, requests[first::CLIENTS], until, waits, errors) for first in range(CLIENTS)]
    running = asyncio.gather(*clients, *(client(port, [(one, None)], until, heavy_waits, refusals) for one in heavy))
    for _ in range(6):
        await asyncio.sleep(seconds / 6)
        memory.append(f"{megabytes(pid):.0f}")
    await running
    cuts, each = statistics.quantiles(waits, n=100), (processor_seconds(pid) - spent) / len(waits)
    print(f"{title}, {seconds:g} s: {len(waits) / seconds:,.0f} requests a second; errors: {len(errors)}", *errors[:1])
    print(f"  wait: median {cuts[49] * 1000:.0f} ms, 99% {cuts[98] * 1000:.0f} ms, longest {max(waits) * 1000:.0f} ms")
    print(f"  server: {each * 1000:.2f} ms of processor time a request; memory {', '.join(memory)} MB")
    if heavy:
        print(f"  heavy requests: {len(heavy_waits)}, of up to {max(heavy_waits):.1f} s; refused:", refusals)


def main(data, seconds="30"):
    texts = [sentence.text for sentence in arcspan.read(Path(data) / "en_ewt" / "dev.conllu.xz")]
    requests = [(encoded("/parse", text=text), text) for text in texts]
    heavy = [
        encoded("/parse", text="\n\n".join(texts * 4)),
        encoded("/grammar", grammar=SLOW_GRAMMAR, text="w " * 60, k_best=50),
    ]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    command = [sys.executable, "-m", "arcspan", "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server:
        try:
            port = next(int(found[1]) for line in server.stderr if (found := re.search(r"http://.*:(\d+)", line)))
            asyncio.run(load(f"{CLIENTS} clients", server.pid, port, requests, float(seconds)))
            asyncio.run(load("Beside heavy requests", server.pid, port, requests, float(seconds) / 2, heavy))
        finally:
            server.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
