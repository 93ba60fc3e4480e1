"""Swagger UI in a real browser, behind a proxy that serves nearbit below a path."""

from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from playwright.sync_api import expect


@contextmanager
def proxy(service, prefix):
    class Forwarder(BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith(f"{prefix}/"):
                return self.send_error(404)
            answer = service.http.get(self.path.removeprefix(prefix), headers=dict(self.headers))
            self.send_response(answer.status_code)
            self.send_header("Content-Type", answer.headers["Content-Type"])
            self.end_headers()
            return self.wfile.write(answer.content)

    with ThreadingHTTPServer(("127.0.0.1", 0), Forwarder) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{prefix}"
        finally:
            server.shutdown()


def test_the_docs_load_and_try_a_route_out(browser, service):
    with proxy(service, "/tools/nearbit") as url, browser.new_page() as page:
        answers = []
        page.on("response", lambda answer: answers.append(answer))
        page.goto(f"{url}/docs#/collections/list_collections")
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table")).to_contain_text('"collections"')
        expect(page.locator(".errors-wrapper")).to_have_count(0)
        assert f"{url}/collections" in [answer.url for answer in answers]
        assert [answer.url for answer in answers if not answer.ok] == []
