#!/usr/bin/env python3
"""Measure scripts on a loopback socket: rows a second, latency, memory, and the cost of an event pattern.

Usage: bench/streams.py BINARY [speed] [memory] [pattern] [idle]

It fails if an answer is wrong or a figure misses its bound. Every run is bounded in rows and in time.
"""

import os
import random
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

PATIENCE = 120
WORDS = 10_000
ROWS = 10_000_000
BLOCK_ROWS = 5_000
VEHICLES = 10_000

COUNT = """a = {source} AS (word: chararray, ms: long);
w = WINDOW a RANGE {size} MILLISECONDS ON ms MILLISECONDS;
counts = FOREACH (GROUP w BY word) GENERATE WINDOW_END(), group, COUNT(w);
STORE counts INTO '-';"""

FOLLOW = """a = {source} AS (ts: long, id: int, speed: double, dir: int, seg: int);
{matches} PATTERN SEQ(A, B) WITH (B: id == A.id && dir == A.dir && seg == A.seg) {time};
STORE (FOREACH m GENERATE A::id, B::ts) INTO '-';"""

Run = subprocess.Popen[bytes]
missed: list[str] = []


def judge(figure: str, is_met: bool) -> None:
    print(figure + ("" if is_met else "  MISSED"), flush=True)
    missed.extend([] if is_met else [figure])


def blocks() -> list[bytes]:
    """Lines of words by Zipf's law, with `@` for their time."""
    dice, weights = random.Random(1), [1 / rank for rank in range(1, WORDS + 1)]
    lines = [b"word%d\t@\n" % number for number in range(WORDS)]
    words = dice.choices(lines, weights, k=199 * BLOCK_ROWS)
    return [b"".join(words[start : start + BLOCK_ROWS]) for start in range(0, len(words), BLOCK_ROWS)]


def timed_block(all_blocks: list[bytes], number: int, milliseconds: int) -> bytes:
    return all_blocks[number % len(all_blocks)].replace(b"@", b"%d" % milliseconds)


@contextmanager
def on_socket(binary: str, script: str, output: int) -> Iterator[tuple[Run, socket.socket]]:
    """Runs a script whose `{source}` is a socket. Leaving this ends the stream and waits for the run."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(PATIENCE)
        script = script.replace("{source}", f"SOCKET_READ '127.0.0.1:{server.getsockname()[1]}'")
        with subprocess.Popen([binary, "run", "-e", script], stdout=output) as run:
            try:
                with server.accept()[0] as peer:
                    peer.settimeout(PATIENCE)
                    peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    yield run, peer
                if run.wait(PATIENCE) != 0:
                    raise RuntimeError("the run failed")
            finally:
                run.kill()


def both_ways(binary: str, script: str, data: Path) -> tuple[float, float, bytes]:
    """The seconds from the file and over a socket, and the answer that both must give."""
    from_file, from_socket = data.with_suffix(".file"), data.with_suffix(".socket")
    with from_file.open("wb") as first, from_socket.open("wb") as second, data.open("rb") as rows:
        start = time.perf_counter()
        command = [binary, "run", "-e", script.replace("{source}", f"LOAD '{data}'")]
        subprocess.run(command, stdout=first, check=True, timeout=PATIENCE)
        middle = time.perf_counter()
        with on_socket(binary, script, second.fileno()) as (_, peer):
            peer.sendfile(rows)
        end = time.perf_counter()
    answer = from_file.read_bytes()
    if sorted(answer.splitlines()) != sorted(from_socket.read_bytes().splitlines()):
        raise RuntimeError("the file and the socket give different answers")
    return middle - start, end - middle, answer


def speed(binary: str, folder: Path) -> None:
    data, all_blocks = folder / "words", blocks()
    with data.open("wb") as file:
        file.writelines(timed_block(all_blocks, number, 5 * number) for number in range(ROWS // BLOCK_ROWS))
    rounds = [both_ways(binary, COUNT.replace("{size}", "1000"), data) for _ in range(3)]
    if sum(int(line.split()[2]) for line in rounds[0][2].splitlines()) != ROWS:
        raise RuntimeError("the counts do not add up")
    file_rate, socket_rate = ROWS / median(it[0] for it in rounds), ROWS / median(it[1] for it in rounds)
    rates = f"{socket_rate / 1e6:.1f}M rows/s over TCP, {file_rate / 1e6:.1f}M from a file"
    judge(f"word count: {rates}, ratio {socket_rate / file_rate:.2f}", socket_rate >= file_rate / 3)
    for size, windows in [(50, 300), (1000, 10)]:
        delays = latencies(binary, all_blocks, socket_rate / 2, size, windows)
        high = delays[-1 - len(delays) // 100]
        figures = f"median {median(delays):.1f} ms, 99th percentile {high:.1f} ms, most {delays[-1]:.1f} ms"
        judge(f"latency at half that load, {len(delays)} windows of {size} ms: {figures}", high <= 50)


def latencies(binary: str, all_blocks: list[bytes], rate: float, size: int, windows: int) -> list[float]:
    """From each window's end to its last line. Rows bear the time they are due, so falling behind counts too."""
    seen: dict[int, float] = {}

    def listen(output: int) -> None:
        rest = b""
        while piece := os.read(output, 1 << 20):
            now = time.perf_counter()
            lines, _, rest = (rest + piece).rpartition(b"\n")
            if lines:
                first, last = (int(it.split(b"\t", 1)[0]) for it in (lines[:32], lines[lines.rfind(b"\n") + 1 :]))
                seen.update(dict.fromkeys(range(first, last + 1, size), now))

    with on_socket(binary, COUNT.replace("{size}", str(size)), subprocess.PIPE) as (run, peer):
        assert run.stdout
        listener = threading.Thread(target=listen, args=[run.stdout.fileno()])
        listener.start()
        start = time.perf_counter()
        for number in range(int((windows + 0.5) * size / 1000 * rate / BLOCK_ROWS)):
            due = number * BLOCK_ROWS / rate
            block = timed_block(all_blocks, number, int(1000 * due))
            time.sleep(max(0, start + due - time.perf_counter()))
            peer.sendall(block)
        peer.shutdown(socket.SHUT_WR)
        listener.join(PATIENCE)
    return sorted(1000 * (seen[end] - start) - end for end in range(size, windows * size + 1, size))


def status(run: Run, name: str) -> int:
    lines = Path(f"/proc/{run.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(name))


def memory(binary: str, _: Path) -> None:
    all_blocks, megabytes = blocks(), []
    with on_socket(binary, COUNT.replace("{size}", "100"), subprocess.DEVNULL) as (run, peer):
        for number in range(1, 20_000_000 // BLOCK_ROWS + 1):
            peer.sendall(timed_block(all_blocks, number, 5 * number))
            if number * BLOCK_ROWS in (2_000_000, 20_000_000):
                time.sleep(1)
                megabytes.append(status(run, "VmHWM") / 1000)
    early, late = megabytes
    judge(f"peak memory: {early:.0f} MB after 2M events, {late:.0f} MB after 20M", late <= 1.2 * early)


def pattern(binary: str, folder: Path) -> None:
    """Each vehicle reports once a second, and enters another segment every 10 seconds."""
    forms = {
        "in windows": ("w = WINDOW a RANGE 60 SECONDS ON ts; m = MATCH_EVENT w", ""),
        "without windows": ("m = MATCH_EVENT a", "ON ts"),
    }
    for name, (matches, clause) in forms.items():
        script, costs = FOLLOW.replace("{matches}", matches).replace("{time}", clause), {}
        for seconds in (60, 120, 240):
            data, events = folder / "road", seconds * VEHICLES
            report = b"".join(b"@\t%d\t55.5\t%d\t#\n" % (car, car % 2) for car in range(VEHICLES))
            data.write_bytes(b"".join(report.replace(b"@", b"%d" % at).replace(b"#", b"%d" % (at // 10)) for at in range(seconds)))
            *times, answer = both_ways(binary, script, data)
            if answer.count(b"\n") != events * 9 // 10:
                raise RuntimeError("the number of matches is wrong")
            costs[events] = [1e6 * it / events for it in times]
        for way, source in enumerate(["a file", "TCP"]):
            each = [cost[way] for cost in costs.values()]
            figures = ", ".join(f"{cost:.2f} µs at {events / 1e6}M" for events, cost in zip(costs, each))
            judge(f"SEQ {name} from {source}, per event: {figures}", each[-1] <= 1.5 * each[0])


def idle(binary: str, _: Path) -> None:
    def wakings(run: Run) -> int:
        lines = (line for task in Path(f"/proc/{run.pid}/task").iterdir() for line in (task / "status").read_text().splitlines())
        return sum(int(line.split()[1]) for line in lines if "ctxt_switches" in line)

    script = "a = {source}; w = WINDOW a RANGE 100 MILLISECONDS; DUMP (ACCUMULATE w GENERATE COUNT($0));"
    with on_socket(binary, script, subprocess.DEVNULL) as (run, peer):
        peer.sendall(b"word\n")
        time.sleep(1)
        before = wakings(run)
        time.sleep(2)
        count = wakings(run) - before
    judge(f"an idle stream: its threads woke {count} times in 2 s", count == 0)


def main() -> int:
    parts = {part.__name__: part for part in (speed, memory, pattern, idle)}
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[2:] or parts:
            parts[name](str(Path(sys.argv[1]).resolve()), Path(folder))
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
