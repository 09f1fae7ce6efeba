"""Access control: token sign-in, security headers, and defences against CSRF and DNS rebinding."""

import hmac
import ipaddress
import time
from urllib.parse import urlencode

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import SecretStr

SESSION_SECONDS = 30 * 24 * 3600
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_PAGES = ("/", "/filing", "/draft", "/sign-in")
_FORWARDED = ("Forwarded", "X-Forwarded-For", "X-Real-IP")


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class AccessControl:
    def __init__(self, token: SecretStr | None) -> None:
        self._token = token.get_secret_value() if token else None
        # Cookies ignore ports, so two dashboards on one host need two names.
        self._cookie = f"patentstream-{self._sign('name')[:8]}"

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path == "/healthz":
            return await handler(request)
        # DNS rebinding: another site can point its name at 127.0.0.1. A token also defeats that.
        if not self._token and not is_loopback(_host_name(request)):
            raise web.HTTPForbidden(
                text="Without dashboard_token, the dashboard answers only as localhost.\n"
            )
        if _is_from_another_site(request):
            raise web.HTTPForbidden(text="The dashboard refuses requests from other sites.\n")
        is_open = request.path == "/sign-in" or request.path.startswith("/static/")
        if is_open or _is_scrape(request) or self._is_signed_in(request):
            return await handler(request)
        if request.method == "GET" and "text/html" in request.headers.get("Accept", ""):
            raise web.HTTPSeeOther(f"/sign-in?{urlencode({'next': request.raw_path})}")
        raise web.HTTPUnauthorized(
            text="Sign in, or send the token as `Authorization: Bearer`.\n",
            headers={"WWW-Authenticate": "Bearer"},
        )

    def accepts(self, token: str) -> bool:
        return not self._token or _same(
            self._sign(f"token {token.strip()}"), self._sign(f"token {self._token}")
        )

    def start_session(self, request: web.Request, response: web.StreamResponse) -> None:
        """The cookie holds a signed expiry, not the token. A new token ends every session."""
        expiry = str(int(time.time()) + SESSION_SECONDS)
        response.set_cookie(
            self._cookie,
            f"{expiry}.{self._sign(expiry)}",
            max_age=SESSION_SECONDS,
            httponly=True,
            samesite="Lax",
            secure=request.headers.get("Origin", "").startswith("https:"),
        )

    def end_session(self, response: web.StreamResponse) -> None:
        response.del_cookie(self._cookie)

    def _is_signed_in(self, request: web.Request) -> bool:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if self.accepts(token if scheme.lower() == "bearer" else ""):
            return True
        expiry, _, signature = request.cookies.get(self._cookie, "").partition(".")
        return (
            _same(signature, self._sign(expiry))
            and expiry.isdecimal()
            and int(expiry) > time.time()
        )

    def _sign(self, text: str) -> str:
        return hmac.digest(_bytes(self._token or ""), _bytes(text), "sha256").hex()


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _same(one: str, other: str) -> bool:
    return hmac.compare_digest(_bytes(one), _bytes(other))


def _host_name(request: web.Request) -> str:
    host = request.headers.get("Host", "")
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]


def _is_scrape(request: web.Request) -> bool:
    """Prometheus has no token and comes directly. What a proxy passes on may be from anywhere."""
    return request.path == "/metrics" and not any(name in request.headers for name in _FORWARDED)


def _is_from_another_site(request: web.Request) -> bool:
    """Whether this is a cross-site request, other than following a link to a page."""
    headers = request.headers
    if site := headers.get("Sec-Fetch-Site"):
        follows_link = request.method == "GET" and headers.get("Sec-Fetch-Dest") == "document"
        return site not in ("same-origin", "none") and not (follows_link and request.path in _PAGES)
    # Browsers send that header only over HTTPS and to loopback.
    origin = headers.get("Origin")
    return origin is not None and origin.partition("://")[2].lower() != request.host.lower()
