import huggingface_hub
import numpy as np
import pytest

from core import embeddings
from core.errors import Unavailable


def test_every_text_gets_a_unit_vector_whatever_its_batch(embed):
    texts = ["Use pnpm.", "", "long " * 100_000, "\0 \ud800 [SEP] 数据库"]
    vectors = embed(texts)
    assert vectors.dtype == np.float32
    assert np.linalg.norm(vectors, axis=1) == pytest.approx([1] * 4, abs=1e-5)
    assert np.array_equal(vectors, [embed([text])[0] for text in texts])
    assert embeddings.is_downloaded()


def test_a_failed_download_says_what_to_do_and_is_not_tried_on_every_call(tmp_path, monkeypatch):
    attempts = []

    def offline(*arguments, **options):
        attempts.append(arguments)
        raise OSError("No connection.")

    monkeypatch.setenv("GLEANWELL_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    assert embeddings.embed([]).shape == (0, embeddings.DIMENSIONS)
    for _ in range(3):
        with pytest.raises(Unavailable, match=r"No connection\. Check the connection"):
            embeddings.embed(["text"])
    assert len(attempts) == 1
    assert not embeddings.is_downloaded()


def test_damaged_model_files_are_named(tmp_path, monkeypatch):
    monkeypatch.setenv("GLEANWELL_CACHE", str(tmp_path))
    folder = tmp_path / "models" / "all-MiniLM-L6-v2"
    (folder / "onnx").mkdir(parents=True)
    for name in ("tokenizer.json", "onnx/model_quantized.onnx"):
        (folder / name).write_text("damaged")
    with pytest.raises(Unavailable, match="Delete that folder"):
        embeddings.embed(["text"])
