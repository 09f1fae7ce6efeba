"""The dashboard's HTTP routes. Browsers poll for updates, so nothing queues up for a slow one."""

import asyncio
import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any, cast

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest

from patentstream.dashboard import drafts, export, queries
from patentstream.dashboard.access import AccessControl
from patentstream.dashboard.filters import Filter
from patentstream.dashboard.ingest import Ingest
from patentstream.dashboard.view import STATIC, render
from patentstream.errors import InvalidInputError, UnavailableError
from patentstream.files.writers import Format
from patentstream.kafka.gaps import GAPS
from patentstream.settings import Settings

_OWN_ADDRESS = re.compile(r"/(?![/\\])[!-~]*")
_MAX_EXPORTS = 8
_STALLED_SECONDS = 60


class Pages:
    def __init__(self, settings: Settings, ingest: Ingest, access: AccessControl) -> None:
        self._settings = settings
        self._ingest = ingest
        self._access = access
        self._drafts = drafts.Drafts(settings)
        self._export_thread = ThreadPoolExecutor(1, "export")
        self._export_places = asyncio.Semaphore(_MAX_EXPORTS)
        # Only what is registered here is served without the token.
        self._metrics = CollectorRegistry()
        self._metrics.register(GAPS)

    @property
    def _history(self) -> Path:
        return self._ingest.history

    def routes(self) -> list[web.AbstractRouteDef]:
        return [
            web.get("/", self._overview),
            web.get("/live", self._overview),
            web.get("/filing", self._filing),
            web.post("/deleted", self._deleted),
            web.get("/export.{format:csv|xlsx}", self._export, allow_head=False),
            web.get("/draft", self._empty_draft),
            web.post("/draft", self._draft),
            web.get("/sign-in", self._ask_for_token),
            web.post("/sign-in", self._sign_in),
            web.post("/sign-out", self._sign_out),
            web.get("/status", self._status),
            web.get("/healthz", self._health),
            web.get("/metrics", self._scrape),
            web.static("/static", STATIC),
        ]

    async def _page(self, template: str, status: int = 200, **values: Any) -> web.Response:
        has_token = bool(self._settings.dashboard_token)
        text = await asyncio.to_thread(render, template, has_token=has_token, **values)
        return web.Response(text=text, status=status, content_type="text/html")

    async def _overview(self, request: web.Request) -> web.Response:
        # Counted before the rows are read, so that a deletion in between is not overlooked.
        deletions = await asyncio.to_thread(queries.deletions_so_far, self._history)
        try:
            chosen, fault = Filter.of(request.query), None
            listing = await asyncio.to_thread(queries.listing, self._history, chosen)
        except InvalidInputError as error:
            chosen, fault, listing = Filter.of({}), str(error), None
        return await self._page(
            "live.html" if request.path == "/live" else "feed.html",
            400 if fault else 200,
            typed=request.query,
            chosen=chosen,
            fault=fault,
            listing=listing,
            totals=await asyncio.to_thread(queries.totals, self._history),
            gaps=await asyncio.to_thread(queries.recent_gaps, self._history),
            deletions=deletions,
            state=self._ingest.state,
            window=self._settings.dashboard_history_filings,
        )

    async def _filing(self, request: web.Request) -> web.Response:
        name = request.query.get("id", "")
        event = await asyncio.to_thread(queries.find_event, self._history, name)
        return await self._page(
            "filing.html",
            200 if event else 404,
            event=event,
            is_deleted=await asyncio.to_thread(queries.deleted_among, self._history, [name]),
            window=self._settings.dashboard_history_filings,
        )

    async def _deleted(self, request: web.Request) -> web.Response:
        """Tells a page that holds its rows still which of them must go all the same."""
        shown = list((await _form(request)).values())[: queries.PAGE_SIZE]
        deleted = await asyncio.to_thread(queries.deleted_among, self._history, shown)
        return web.json_response(deleted)

    async def _export(self, request: web.Request) -> web.StreamResponse:
        try:
            chosen = Filter.of(request.query)
        except InvalidInputError as error:
            raise web.HTTPBadRequest(text=f"{error}\n") from None
        if self._export_places.locked():
            raise web.HTTPServiceUnavailable(text="Too many exports are running. Try again soon.\n")
        as_format = cast(Format, request.match_info["format"])
        response = web.StreamResponse(
            headers={
                "Content-Type": export.CONTENT_TYPES[as_format],
                "Content-Disposition": f'attachment; filename="filings-{date.today()}.{as_format}"',
            }
        )
        pieces = export.pieces(queries.matching_events(self._history, chosen), as_format)
        submit = self._export_thread.submit
        async with self._export_places:
            try:
                await response.prepare(request)
                while piece := await asyncio.wrap_future(submit(next, pieces, b"")):
                    await asyncio.wait_for(response.write(piece), _STALLED_SECONDS)
            except ConnectionError, TimeoutError:
                if request.transport:
                    request.transport.abort()  # or half a file would pass for a whole one
            finally:
                submit(pieces.close)
        return response

    async def _empty_draft(self, _: web.Request) -> web.Response:
        return await self._page("draft.html", typed={"filing_date": date.today()})

    async def _draft(self, request: web.Request) -> web.Response:
        try:
            typed = drafts.draft_of(await _form(request))
        except web.HTTPRequestEntityTooLarge:
            fault = "That is too long for one draft. Paste its title, abstract and claims alone."
            return await self._page("draft.html", 413, typed={}, fault=fault)
        try:
            event = await self._drafts.enrich(typed)
        except (InvalidInputError, UnavailableError) as error:
            status = 400 if isinstance(error, InvalidInputError) else 503
            return await self._page("draft.html", status, typed=typed, fault=str(error))
        return await self._page("draft.html", typed=typed, event=event)

    async def _ask_for_token(self, _: web.Request) -> web.Response:
        return await self._page("sign_in.html")

    async def _sign_in(self, request: web.Request) -> web.Response:
        form = await _form(request.clone(client_max_size=2**14))
        if not self._access.accepts(form.get("token", "")):
            return await self._page("sign_in.html", 403, fault="That is not the token.")
        target = request.query.get("next", "")
        response = _see_other(target if _OWN_ADDRESS.fullmatch(target) else "/")
        self._access.start_session(request, response)
        return response

    async def _sign_out(self, _: web.Request) -> web.Response:
        self._access.end_session(response := _see_other("/sign-in"))
        return response

    async def _status(self, _: web.Request) -> web.Response:
        state, totals = self._ingest.state, await asyncio.to_thread(queries.totals, self._history)
        counts = {name: getattr(state, name) for name in ("read", "foreign", "unread", "backlog")}
        gaps = {
            gap.cause: gap.noticed.isoformat(timespec="seconds")
            for gap in await asyncio.to_thread(queries.recent_gaps, self._history)
        }
        return web.json_response(
            {"filings": totals.filings, **counts, "fault": state.trouble, "gaps": gaps}
        )

    async def _scrape(self, _: web.Request) -> web.Response:
        headers = {"Content-Type": CONTENT_TYPE_PLAIN_0_0_4}
        return web.Response(body=generate_latest(self._metrics), headers=headers)

    async def _health(self, _: web.Request) -> web.Response:
        """Stays healthy while Kafka is down: a restart cannot help, and the history still works."""
        is_alive = self._ingest.is_alive()
        return web.json_response({"ok": is_alive}, status=200 if is_alive else 503)


def _see_other(address: str) -> web.Response:
    return web.Response(status=303, headers={"Location": address})


async def _form(request: web.Request) -> Mapping[str, str]:
    # aiohttp would spool a multipart form to disk, where a draft must never go.
    if request.content_type == "application/x-www-form-urlencoded":
        with suppress(ValueError, LookupError):
            return cast(Mapping[str, str], await request.post())
    raise web.HTTPBadRequest(text="Send a form as application/x-www-form-urlencoded, in UTF-8.\n")
