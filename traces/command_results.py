"""The result of a shell command whose exit code a format keeps apart from its output."""

from typing import Any

from traces.decoding import output_text, tool_result
from traces.shapes import ParsedMessage


def command_result(
    output: Any, call_id: Any, exit_code: Any, seconds: Any = None, *, failed: bool = False
) -> list[ParsedMessage]:
    """The exit code goes above the output, where command history reads it."""
    has_ended = isinstance(exit_code, int)
    heading = [f"Exit code: {exit_code}"] if has_ended else []
    heading += [f"Wall time: {seconds:.3f} seconds"] if isinstance(seconds, float) else []
    text = "\n".join([*heading, "Output:", output_text(output)]) if heading else output
    return tool_result(text, call_id, failed=failed or (has_ended and exit_code != 0))
