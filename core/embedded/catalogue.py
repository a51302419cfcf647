"""The checkpoints that Gleanwell can fetch and convert, and the user's choice among them."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from core import environment
from core.errors import Invalid
from core.files import model_folder


@dataclass(frozen=True)
class Checkpoint:
    repo: str
    # Pinned, with each file's size and SHA-256, so that what runs is what was measured.
    revision: str
    files: Mapping[str, tuple[int, str]]
    architecture: str
    pre_tokenizer: str
    precision: str
    chat_template: str

    @property
    def gguf(self) -> Path:
        return model_folder() / f"{self.repo.split('/')[1]}-{self.precision}.gguf"


def _chatml(*, before_system: str = "", before_answer: str = "") -> str:
    return (
        "{% for message in messages %}<|im_start|>{{ message.role + '\\n' }}"
        f"{{% if message.role == 'system' %}}{{{{ {before_system!r} }}}}{{% endif %}}"
        f"{{% if message.role == 'assistant' %}}{{{{ {before_answer!r} }}}}{{% endif %}}"
        "{{ message.content + '<|im_end|>\\n' }}{% endfor %}"
        f"{{% if add_generation_prompt %}}{{{{ '<|im_start|>assistant\\n' + {before_answer!r} }}}}"
        "{% endif %}"
    )


DEFAULT = Checkpoint(
    repo="HuggingFaceTB/SmolLM3-3B",
    revision="fcdab600285a1a9288ed2b08a38e2499bb9cca79",
    files={
        "config.json": (1915, "c72b1031274ff4626e434d0019e88e95a767460135db9ee492eb80652b786af1"),
        "tokenizer.json": (17208819, "7b6a500b662a34eb3f0374db856ba4ad7de4c81040571d78dc0d357238930005"),
        "model-00001-of-00002.safetensors": (
            4966315264,
            "e5eed4113a925264c33e3cdf76cd9f547c06a207ef2270914a7274a2bf685ffd",
        ),
        "model-00002-of-00002.safetensors": (
            1183919744,
            "6c3ad90646457295723e4da5ee8afac47006e20407b122df5174693dd8d68a43",
        ),
    },
    architecture="SMOLLM3",
    pre_tokenizer="llama-bpe",
    precision="Q4_0",
    # The makers' template with thinking off, and without today's date, which would spoil the cached prefix.
    chat_template=_chatml(
        before_system="## Metadata\n\nReasoning Mode: /no_think\n\n## Custom Instructions\n\n",
        before_answer="<think>\n\n</think>\n",
    ),
)
# Too small to extract anything useful. It exercises the runtime in seconds.
TINY = Checkpoint(
    repo="HuggingFaceTB/SmolLM2-135M-Instruct",
    revision="12fd25f77366fa6b3b4b768ec3050bf629380bac",
    files={
        "config.json": (861, "8eb740e8bbe4cff95ea7b4588d17a2432deb16e8075bc5828ff7ba9be94d982a"),
        "tokenizer.json": (2104556, "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c"),
        "model.safetensors": (269060552, "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c"),
    },
    architecture="LLAMA",
    pre_tokenizer="smollm",
    precision="Q8_0",
    chat_template=_chatml(),
)
CHECKPOINTS = {checkpoint.repo: checkpoint for checkpoint in (DEFAULT, TINY)}


def chosen_name() -> str:
    return environment.EMBEDDED_MODEL.read() or DEFAULT.repo


def chosen() -> Checkpoint | Path:
    name = chosen_name()
    if name in CHECKPOINTS:
        return CHECKPOINTS[name]
    if (file := Path(name).expanduser()).is_file():
        return file.resolve()
    raise Invalid(
        f"GLEANWELL_EMBEDDED_MODEL is {name}, which is neither a file nor a model that Gleanwell can fetch. "
        f"Set it to the full path of a GGUF file, or to {' or '.join(CHECKPOINTS)}, and start again."
    )


def is_fetched() -> bool:
    name = chosen_name()
    return (CHECKPOINTS[name].gguf if name in CHECKPOINTS else Path(name).expanduser()).is_file()
