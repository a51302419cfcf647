"""What a pulled file, or an installed skill, says that it was made from."""

import re
from dataclasses import dataclass
from pathlib import Path

from core.errors import Invalid
from knowledge.mirror.documents import content_of
from memory import skill_files
from memory.front_matter import split

_NAMED = re.compile(r'^\s*(claim_id|gleanwell\.(?:claim_id|rendering_cid)): "([a-z0-9]+)"$', re.MULTILINE)


@dataclass(frozen=True)
class Origin:
    # A claim's id or a rendering's CID.
    reference: str
    content: str
    # A skill's own front matter.
    front_matter: str | None = None

    def says(self, signed: str) -> bool:
        """Whichever line endings git or an editor gave the file."""
        if self.front_matter is not None:
            front, signed = split(signed)
            if front.rest != self.front_matter:
                return False
        return self.content.splitlines() == signed.strip().splitlines()


def origin_of(path: Path) -> Origin:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise Invalid(f"{path} is not an id, and could not be read as a file: {error.strerror}.") from None
    except UnicodeError:
        raise Invalid(f"{path} is not UTF-8 text.") from None
    front_matter, _, body = text.partition("\n---\n")
    if not (named := _NAMED.search(front_matter)):
        raise Invalid(f"{path} is not a pulled item or an installed skill: it names no claim or rendering.")
    field, reference = named.groups()
    if field == "claim_id":
        return Origin(reference, content_of(text.encode()))
    if field == "gleanwell.claim_id":
        skill = skill_files.read(text)
        return Origin(reference, skill.body, skill.front.rest)
    return Origin(reference, body.strip())
