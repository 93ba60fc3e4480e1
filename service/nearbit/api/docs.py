"""Serve Swagger UI. FastAPI's own page has absolute URLs, which miss the service behind a proxy's path prefix."""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

router = APIRouter(include_in_schema=False)

# Only the browser knows the prefix, so the page itself tells "Try it out" where the service is.
_PAGE = """<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>nearbit API</title>
<link rel="icon" href="console/icon.svg">
<link rel="stylesheet" href="static-offline-docs/swagger-ui.css">
<div id="swagger-ui"></div>
<script src="static-offline-docs/swagger-ui-bundle.js"></script>
<script type="module">
  const specification = await (await fetch("openapi.json")).json();
  const servers = [{ url: new URL(".", location).href.slice(0, -1) }];
  SwaggerUIBundle({ dom_id: "#swagger-ui", spec: { ...specification, servers }, deepLinking: true });
</script>
</html>
"""


@router.api_route("/docs", methods=["GET", "HEAD"])
async def show_docs() -> HTMLResponse:
    return HTMLResponse(_PAGE)
