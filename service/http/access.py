"""Who may call: the keys, and the checks that keep other sites' pages out."""

import hmac
from functools import lru_cache
from urllib.parse import urlsplit

from werkzeug.datastructures import Authorization

from service.http.problems import ApiError
from service.http.replies import Environ
from service.settings import Settings, is_loopback

HEALTH_CHECKS = ("/healthz", "/readyz", "/v2/health/live", "/v2/health/ready")

_CHALLENGE = [("WWW-Authenticate", 'Basic realm="Halfspace", charset="UTF-8"')]


def check_access(settings: Settings, environ: Environ) -> None:
    path = environ["PATH_INFO"]
    if path in HEALTH_CHECKS:
        return
    _check_site(settings, environ)
    if not settings.api_key:
        return
    offered = _offered_key(environ.get("HTTP_AUTHORIZATION", ""))
    if hmac.compare_digest(offered, settings.api_key.encode()):
        return
    if not (settings.predict_key and hmac.compare_digest(offered, settings.predict_key.encode())):
        detail = "Send the key as 'Authorization: Bearer KEY', or as the password of Basic."
        raise ApiError(401, "unauthorized", detail, _CHALLENGE)
    if path not in ("/predict", "/v2") and not path.startswith("/v2/"):
        raise ApiError(403, "predict_only", "This key allows prediction only. Use the API key.")


def _check_site(settings: Settings, environ: Environ) -> None:
    host = environ.get("HTTP_HOST", "localhost")
    # With no key, a page could reach the service by pointing its own name at loopback.
    if not settings.api_key and not _is_local(host):
        raise ApiError(
            403,
            "foreign_host",
            "Without HALFSPACE_API_KEY, the Host must be localhost or a loopback address.",
        )
    origin = environ.get("HTTP_ORIGIN")
    foreign = origin is not None and origin.lower() not in (
        f"http://{host}".lower(),
        (settings.public_url or f"http://{host}").rstrip("/").lower(),
    )
    # Images and scripts are fetched with no Origin. Following a link to a page is harmless.
    embedded = (
        environ.get("HTTP_SEC_FETCH_SITE") in ("cross-site", "same-site")
        and environ.get("HTTP_SEC_FETCH_DEST") != "document"
    )
    if foreign or embedded:
        raise ApiError(
            403,
            "foreign_origin",
            "Other sites' pages may not call this. Behind a proxy, set HALFSPACE_PUBLIC_URL.",
        )


@lru_cache(maxsize=64)
def _is_local(host: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False


def _offered_key(header: str) -> bytes:
    if header[:7].lower() == "bearer ":
        return header[7:].strip().encode("latin-1", "replace")
    basic = Authorization.from_header(header) if header.isascii() else None
    return ((basic and basic.password) or "").encode()
