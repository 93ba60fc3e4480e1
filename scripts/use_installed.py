"""Start the `nearbit` command that is installed beside this Python, and use it as the README says."""

import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx

import nearbit
from sketchcore import TensorSketch, TextHasher

assert Path(nearbit.__file__).is_relative_to(sys.prefix), "nearbit was imported from a checkout"
with socket.create_server(("127.0.0.1", 0)) as listener:
    port = listener.getsockname()[1]
url = f"http://127.0.0.1:{port}"
texts = [f"the printer on floor {floor} jams" for floor in range(60)] + ["the invoice is late"]

started = time.monotonic()
server = subprocess.Popen([Path(sys.executable).with_name("nearbit"), "serve", "--port", str(port)])
try:
    with httpx.Client(base_url=url, timeout=120, trust_env=False) as http:
        while True:
            assert server.poll() is None, "the server stopped"
            assert time.monotonic() - started < 180, "the server did not start"
            try:
                if http.get("/readyz").is_success:
                    break
            except httpx.TransportError:
                time.sleep(0.1)
        print(f"The first start took {time.monotonic() - started:.1f} s.")
        for page in ("/", "/docs", "/openapi.json"):
            http.get(page).raise_for_status()
        documents = [{"id": number, "text": text} for number, text in enumerate(texts)]
        http.post("/collections/tickets/documents", json={"documents": documents}).raise_for_status()
        http.post("/collections/tickets/fit?wait=true").raise_for_status()
    assert nearbit.Client(url).collection("tickets").search("late invoices", k=1).hits[0].id == "60"
finally:
    server.terminate()
    server.wait()
assert TensorSketch(n_components=64).fit_transform(TextHasher().fit(texts).vectors(texts)).shape == (61, 64)
print("The installed package works.")
