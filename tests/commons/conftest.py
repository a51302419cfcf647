import pytest

from tests.fake_model import FakeModel
from tests.real_server import Server
from tests.scripted import Extractor


@pytest.fixture
def servers(tmp_path_factory):
    with (
        FakeModel(Extractor()) as fake,
        Server(tmp_path_factory.mktemp("laptop"), fake) as laptop,
        Server(tmp_path_factory.mktemp("team"), fake) as team,
    ):
        yield laptop.start(), team.start()
