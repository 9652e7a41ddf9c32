"""Check SPARQLLoader against `oxigraph serve` on loopback, by HTTP and through a TLS relay.

Usage: rdf_sparql.py BINARY OXIGRAPH
"""

import contextlib
import os
import select
import socket
import ssl
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from pathlib import Path

HOST = "127.0.0.1"
DATA = r"""PREFIX dbo: <http://dbpedia.org/ontology/> PREFIX dbr: <http://dbpedia.org/resource/>
INSERT DATA { dbr:Oslo a dbr:City ; dbo:populationTotal 709037 ; dbo:motto "Unanimiter \"et\"\tconstanter"@la .
              dbr:Tromsø a dbr:City ; dbo:populationTotal 78745 }"""
OSLO, TROMSO = "<http://dbpedia.org/resource/Oslo>", "<http://dbpedia.org/resource/Tromsø>"
PEOPLE = "<http://dbpedia.org/ontology/populationTotal>"
CITIES = "SELECT ?s ?n ?m { ?s dbo:populationTotal ?n OPTIONAL { ?s dbo:motto ?m } } ORDER BY ?n"
CITY_ROWS = [f"({TROMSO},78745,)", f'({OSLO},709037,"Unanimiter \\"et\\"\\tconstanter"@la)']
# The query, what follows it, and the lines of DUMP.
CASES = [
    (CITIES, "AS (city, people: long, motto)", CITY_ROWS),
    (CITIES + " " * 20_000, "AS (city, people: long, motto)", CITY_ROWS),
    ("SELECT * { ?z a ?a } ORDER BY ?z LIMIT 1", "", [f"({OSLO},<http://dbpedia.org/resource/City>)"]),
    ("CONSTRUCT ?s dbo:populationTotal ?n WHERE { ?s rdf:type dbpedia:City . ?s dbo:populationTotal ?n }",
     "AS (s, p, o: int)", [f"({OSLO},{PEOPLE},709037)", f"({TROMSO},{PEOPLE},78745)"]),
    ("DESCRIBE dbr:Tromsø", "AS (s, p)",
     [f"({TROMSO},{PEOPLE})", f"({TROMSO},<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>)"]),
    ("CONSTRUCT WHERE { ?s a dbr:Village }", "", []),
    ("ASK { ?s a dbr:Village }", "", ["(false)"]),
]


def update(port: int, text: str) -> None:
    """Waits for a server that is starting."""
    request = urllib.request.Request(f"http://{HOST}:{port}/update", text.encode(),
                                     {"Content-Type": "application/sparql-update"})
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(300):
        with contextlib.suppress(OSError), opener.open(request, timeout=10):
            return
        time.sleep(0.1)
    raise RuntimeError("the server does not answer")


def tls_relay(port: int) -> int:
    """Gives the port of a relay to `port`, whose certificate is in trusted.pem."""
    subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", "key.pem",
                    "-out", "trusted.pem", "-subj", "/CN=relay", "-addext", f"subjectAltName=IP:{HOST}",
                    "-addext", "basicConstraints=critical,CA:FALSE"], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("trusted.pem", "key.pem")
    listener = context.wrap_socket(socket.create_server((HOST, 0)), server_side=True)

    def relay() -> None:
        while True:
            with contextlib.suppress(OSError), listener.accept()[0] as near, \
                    socket.create_connection((HOST, port)) as far:
                while data := (ready := select.select([near, far], [], [])[0][0]).recv(1 << 16):
                    (far if ready is near else near).sendall(data)

    threading.Thread(target=relay, daemon=True).start()
    return int(listener.getsockname()[1])


def check(binary: Path, port: int) -> None:
    def run(url: str, query: str, rest: str, *flags: str, trusts: bool = True) -> subprocess.CompletedProcess[str]:
        Path("job.pig").write_text(f"a = LOAD '{url}/query' USING SPARQLLoader('{query}') {rest};\nDUMP a;")
        environment = os.environ | {"NO_PROXY": HOST} | ({"SSL_CERT_FILE": "trusted.pem"} if trusts else {})
        return subprocess.run([binary, "run", "job.pig", *flags], capture_output=True, text=True, timeout=60,
                              env=environment, check=False)

    update(port, DATA)
    plain, secure = f"http://{HOST}:{port}", f"https://{HOST}:{tls_relay(port)}"
    for url, flags in [(plain, []), (plain, ["--processes", "2"]), (secure, [])]:
        for query, rest, rows in CASES:
            done = run(url, query, rest, *flags)
            assert (done.returncode, done.stdout.splitlines()) == (0, rows), (url, query, done)

    done = run(secure, CITIES, "", trusts=False)
    assert done.returncode == 1 and "certificate" in done.stderr, done
    done = run(plain, "SELECT ?s { ?s nowhere:p ?o }", "")
    assert done.returncode == 1 and "400 Bad Request: error at 1:" in done.stderr, done

    def changes() -> int:
        done = run(plain, CITIES, "", "--state", "state", "--changes", "changes.jsonl")
        assert done.returncode == 0, done
        return len(Path("changes.jsonl").read_text().splitlines())

    assert (changes(), changes()) == (2, 0)
    update(port, f"INSERT DATA {{ <http://dbpedia.org/resource/Bergen> {PEOPLE} 291940 }}")
    assert changes() == 1


def main() -> None:
    binary, oxigraph = (Path(argument).absolute() for argument in sys.argv[1:])
    with socket.create_server((HOST, 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch), \
            subprocess.Popen([oxigraph, "serve", "--bind", f"{HOST}:{port}"], stderr=subprocess.DEVNULL) as server:
        try:
            check(binary, port)
        finally:
            server.terminate()
    print("SPARQLLoader passes against oxigraph serve.")


if __name__ == "__main__":
    main()
