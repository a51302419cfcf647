import numpy as np
import pytest
from huggingface_hub import constants

from core.embeddings import local
from core.embeddings.fetching import fetch
from core.embeddings.local import LARGE, SMALL
from core.errors import Invalid, Unavailable


def pretend_to_have(model):
    (model.folder / "onnx").mkdir(parents=True)
    for name in (local.TOKENIZER, local.WEIGHTS):
        (model.folder / name).write_text("damaged")


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GLEANWELL_CACHE", str(tmp_path))


def test_every_text_gets_a_unit_vector_whatever_its_batch(embed):
    texts = ["Use pnpm.", "", "long " * 100_000, "\0 \ud800 [SEP] 数据库"]
    vectors = embed(texts)
    assert vectors.dtype == np.float32
    assert np.linalg.norm(vectors, axis=1) == pytest.approx([1] * 4, abs=1e-5)
    assert np.array_equal(vectors, [embed([text])[0] for text in texts])


def test_a_failed_download_says_what_to_do(empty_cache, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(Unavailable, match=r"HF_HUB_OFFLINE is set\. Check the connection"):
        fetch(SMALL)
    with pytest.raises(Unavailable, match="has not been fetched"):
        SMALL.embed(["text"])


def test_damaged_model_files_are_named(empty_cache):
    pretend_to_have(SMALL)
    with pytest.raises(Unavailable, match="Delete that folder"):
        SMALL.embed(["text"])


def test_the_small_model_stands_in_until_the_large_one_is_there(empty_cache, monkeypatch):
    monkeypatch.delenv("GLEANWELL_EMBEDDING_MODEL")
    assert local.best() == SMALL
    pretend_to_have(LARGE)
    assert local.best() == LARGE
    monkeypatch.setenv("GLEANWELL_EMBEDDING_MODEL", "small")
    assert local.best() == SMALL
    monkeypatch.setenv("GLEANWELL_EMBEDDING_MODEL", "huge")
    with pytest.raises(Invalid, match="small or large"):
        local.best()


@pytest.mark.embedded
def test_the_large_model_is_converted_and_gives_the_cosines_of_its_original():
    fetch(LARGE)
    first, second, third, long = LARGE.embed(
        ["The dog plays in the garden", "A puppy is outside", "The new movie is so great", "long " * 1000]
    )
    # From the unquantised weights.
    assert [first @ second, first @ third] == pytest.approx([0.599, 0.091], abs=0.015)
    assert np.linalg.norm(long) == pytest.approx(1)
