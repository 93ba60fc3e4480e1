"""Serve the web console, whose files are all in `nearbit/console`."""

from hashlib import sha256
from importlib.resources import files
from pathlib import PurePath

from fastapi import APIRouter, HTTPException, Request, Response

router = APIRouter(include_in_schema=False)

# Not `mimetypes`, which varies by system: a browser refuses a module that has the wrong type.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'",
    *(f"{kind}-src 'self'" for kind in ("script", "style", "img", "connect")),
    *(f"{use} 'none'" for use in ("base-uri", "form-action", "frame-ancestors", "trusted-types")),
    "require-trusted-types-for 'script'",  # with no trusted types, no string can become markup
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
_FILES = {
    file.name: file.read_bytes()
    for file in files("nearbit").joinpath("console").iterdir()
    if PurePath(file.name).suffix in _MEDIA_TYPES
}


@router.api_route("/", methods=["GET", "HEAD"])
async def page(request: Request) -> Response:
    return await asset(request, "index.html")


@router.api_route("/console/{file}", methods=["GET", "HEAD"])
async def asset(request: Request, file: str) -> Response:
    if file not in _FILES:
        raise HTTPException(404)
    # By content: images are often built with fixed file times, which would hide an upgrade.
    tag = f'"{sha256(_FILES[file]).hexdigest()[:32]}"'
    headers = _HEADERS | {"ETag": tag}
    if tag in request.headers.get("If-None-Match", ""):
        return Response(status_code=304, headers=headers)
    return Response(_FILES[file], headers=headers, media_type=_MEDIA_TYPES[PurePath(file).suffix])
