import socket
from urllib.parse import urlsplit

import pytest

from tests.stage import set_stage


@pytest.fixture
def stage(db, model, monkeypatch):
    """Whatever is generated, the server can look up and reach only the fake model. An attempt fails the test."""
    ready, attempts = set_stage(model), []
    fake = "127.0.0.1", urlsplit(model.url).port
    look_up, connect = socket.getaddrinfo, socket.socket.connect

    def check(address):
        if tuple(address[:2]) != fake:
            attempts.append(address)
            raise OSError("This test allows no connection but to its fake model.")

    monkeypatch.setattr(socket, "getaddrinfo", lambda *to, **more: check(to) or look_up(*to, **more))
    monkeypatch.setattr(socket.socket, "connect", lambda own, to: check(to) or connect(own, to))
    yield ready
    assert attempts == []
