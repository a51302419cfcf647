"""`python -m gleanwell.settings_reference docs/configuration.md` rewrites the page's tables of variables."""

import sys
from pathlib import Path

from core.environment import SECTIONS

START = "<!-- From here to the next comment, `make docs` writes this page from core/environment. -->"
END = "<!-- End of what is generated. -->"


def refreshed(page: str) -> str:
    lines = []
    for title, variables in SECTIONS.items():
        lines += ["", f"## {title}", "", "| Variable | Meaning | Default |", "|---|---|---|"]
        for variable in variables:
            default = f"`{variable.default}`" if variable.default else variable.otherwise or "none"
            lines.append(f"| `{variable.name}` | {variable.meaning} | {default} |")
    return "\n".join([page[: page.index(START)] + START, *lines, "", page[page.index(END) :]])


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(refreshed(path.read_text(encoding="utf-8")), encoding="utf-8")
