"""The result of a shell command whose exit code a format keeps apart from its output."""

import re
from typing import Any

from traces.decoding import output_text, tool_result
from traces.shapes import ParsedMessage

_WHOLE_NUMBER = re.compile(r"(-?\d{1,10})(?:\.0)?")


def command_result(
    output: Any, call_id: Any, exit_code: Any, seconds: Any = None, *, failed: bool = False
) -> list[ParsedMessage]:
    """The exit code goes above the output, where command history reads it."""
    code = _WHOLE_NUMBER.fullmatch(str(exit_code))
    heading = [f"Exit code: {code[1]}"] if code else []
    heading += [f"Wall time: {seconds:.3f} seconds"] if isinstance(seconds, float) else []
    text = "\n".join([*heading, "Output:", output_text(output)]) if heading else output
    return tool_result(text, call_id, failed=failed or bool(code and int(code[1])))
