"""The checkpoints that Gleanwell can fetch and convert, and the user's choice among them."""

from dataclasses import dataclass
from pathlib import Path

from core import environment
from core.errors import Invalid
from core.files import model_folder


@dataclass(frozen=True)
class Checkpoint:
    repo: str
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
