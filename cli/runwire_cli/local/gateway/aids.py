"""What only the local gateway serves: the console, and `/_local`."""

import mimetypes
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

from runwire_cli import project
from runwire_cli.local.gateway.server import Gateway

_CONSOLE = Path(project.__file__).parent / "console"
_PAGE_HEADERS = {
    "Cache-Control": "no-cache",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",  # Another page could otherwise lay itself over the console's approve button.
}
_TYPES = {".js": "text/javascript", ".mjs": "text/javascript", ".css": "text/css", ".html": "text/html"}


def console_routes() -> list[web.RouteDef]:
    return [
        web.get("/", _files(_CONSOLE)),
        web.get("/console/client/{name:.+}", _files(project.shipped("console/client", "clients/javascript/src"))),
        web.get("/console/{name:.*}", _files(_CONSOLE)),
    ]


def token_route(gateway: Gateway) -> web.RouteDef:
    async def token(request: web.Request) -> web.Response:
        if gateway.require_auth:
            return _error(403, "With --require-auth the gateway signs no token. Get one from `runwire token USER`.")
        try:
            body = await request.json()
        except (ValueError, LookupError, RecursionError):
            body = None
        match body:
            case {"user": str(user)} if user and _is_names(groups := body.get("groups", [])):
                return web.json_response({"token": gateway.api.signer.sign(user, groups)})
        return _error(422, 'Send {"user": NAME, "groups": [NAME, ...]}. The groups are optional.')

    return web.post("/_local/token", token)


def json_route(method: str, name: str, answer: Callable[[], Awaitable[dict[str, Any]]]) -> web.RouteDef:
    async def handler(_: web.Request) -> web.Response:
        return web.json_response(await answer())

    return web.route(method, f"/_local/{name}", handler)


def _files(folder: Path) -> Handler:
    async def handler(request: web.Request) -> web.StreamResponse:
        # The name is looked up among the folder's files and never joined to it, so it cannot lead outside.
        files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}  # noqa: ASYNC240
        if (path := files.get(request.match_info.get("name") or "index.html")) is None:
            return _error(404, "Not Found")
        kind = _TYPES.get(path.suffix) or mimetypes.guess_type(path)[0] or "application/octet-stream"
        charset = "; charset=utf-8" if kind.startswith("text/") else ""
        return web.FileResponse(path, headers={**_PAGE_HEADERS, "Content-Type": kind + charset})

    return handler


def _is_names(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)


def _error(status: int, message: str) -> web.Response:
    return web.json_response({"message": message}, status=status)
