"""Makes one HTTP POST within one deadline, however slowly the other side answers."""

import asyncio
import ssl
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

_MAX_HEADER_BYTES = 2**16


class Reply(NamedTuple):
    status: int
    retry_after: str


class NoReplyError(Exception):
    """Its text is only the kind of error, since a library's message may quote the secret URL."""


def post(url: str, body: bytes, headers: Mapping[str, str], seconds: float) -> Reply:
    """The seconds cover the name lookup, connecting, TLS, sending and the reply's headers."""
    # `asyncio.run` would wait for the thread of a name lookup that hangs.
    loop = asyncio.new_event_loop()
    try:
        return loop.run_until_complete(_post(URL(url, encoded=True), body, headers, seconds))
    except (OSError, aiohttp.ClientError, ValueError) as error:
        is_wrapped = isinstance(error, aiohttp.ClientConnectorError) and error.__cause__
        raise NoReplyError(type(error.__cause__ if is_wrapped else error).__name__) from None
    finally:
        loop.close()


async def _post(url: URL, body: bytes, headers: Mapping[str, str], seconds: float) -> Reply:
    session = aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=_tls_context()),
        cookie_jar=aiohttp.DummyCookieJar(),
        auto_decompress=False,
        max_field_size=_MAX_HEADER_BYTES,
    )
    # A redirect would send a filing to an address that nobody configured.
    request = session.post(
        url, data=body, headers=headers, proxy=_proxy_for(url), allow_redirects=False
    )
    async with asyncio.timeout(seconds), session, request as reply:
        # The reply's body is not read: it may be endless, or repeat a secret.
        return Reply(reply.status, reply.headers.get("retry-after", ""))


def _proxy_for(url: URL) -> str | None:
    """aiohttp can read the environment itself, but would then also send passwords from ~/.netrc."""
    proxy = getproxies().get(url.scheme)
    if not proxy or proxy_bypass(url.raw_authority):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


@cache
def _tls_context() -> ssl.SSLContext:
    return ssl.create_default_context()
