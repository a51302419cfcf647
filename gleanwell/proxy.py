"""Where a request really came from and went to, when a proxy stands in front of the server."""

import logging
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.http.request import split_domain_port
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

logger = logging.getLogger(__name__)

# Probes and Prometheus call a container by whatever address it has. Their replies hold no link.
ANY_HOST = ("/healthz", "/metrics")


class BehindProxy:
    """With a public address, links are made from that setting and not from what a request says."""

    def __init__(self, application: Any) -> None:
        self.forwarded = ProxyHeadersMiddleware(application, settings.TRUSTED_PROXIES)
        self.public = urlsplit(settings.PUBLIC_URL)
        self.public_name, _ = split_domain_port(self.public.netloc)
        self.has_warned = False

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        headers = dict(scope["headers"])
        host = headers.get(b"host", b"").decode("latin-1").lower()
        name, _ = split_domain_port(host)
        is_proxied = (b"x-forwarded-for" in headers or b"x-forwarded-proto" in headers) and self._trusts(
            scope
        )
        # Proxies often leave out the port, or name the server by its inner address.
        is_renamed = is_proxied and (name == self.public_name or name not in settings.OTHER_HOSTS)
        if scope["path"] in ANY_HOST:
            _set_host(scope, "localhost")
        elif settings.PUBLIC_URL and (host == self.public.netloc or is_renamed):
            _set_host(scope, self.public.netloc)
            # Unless a trusted proxy says otherwise. So a proxy that says nothing causes no loop of redirects.
            scope["scheme"] = self.public.scheme
        await self.forwarded(scope, receive, send)

    def _trusts(self, scope: Any) -> bool:
        if (address := scope["client"][0]) in self.forwarded.trusted_hosts:
            return True
        if not self.has_warned:
            self.has_warned = True
            logger.warning(
                "Ignoring X-Forwarded headers from %s. If that is your proxy, add it to"
                " GLEANWELL_TRUSTED_PROXIES, or all its users share one sign-in rate limit.",
                address,
            )
        return False


def _set_host(scope: Any, host: str) -> None:
    scope["headers"] = [pair for pair in scope["headers"] if pair[0] != b"host"] + [(b"host", host.encode())]
