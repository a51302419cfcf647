"""A quick look at Celery's broker."""

from contextlib import ExitStack
from typing import Any

from django.conf import settings
from kombu.connection import Connection

from core.errors import Unavailable

SECONDS = 2


def waiting_messages() -> int:
    options = {"max_retries": 0}
    if settings.CELERY_BROKER_URL.startswith("redis"):
        options |= {"socket_timeout": SECONDS, "socket_connect_timeout": SECONDS}
    broker: Any = Connection(  # type: ignore[no-untyped-call]
        settings.CELERY_BROKER_URL,
        ssl=settings.CELERY_BROKER_USE_SSL,
        connect_timeout=SECONDS,
        transport_options=options,
    )
    try:
        with broker, ExitStack() as closing:
            channel = broker.default_channel
            if broker.transport.driver_type == "sql":
                # That transport would keep its database connection until the pool ran dry.
                closing.callback(channel.session.close)
            return int(channel.queue_declare("celery", durable=True, auto_delete=False).message_count)
    except Exception as error:  # Each transport has errors of its own.
        raise Unavailable(f"{broker.as_uri()} does not answer: {error}") from None
