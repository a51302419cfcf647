"""What stands where a secret could, and is none: placeholders, code, prose, ids and public keys."""

import re

from core.redaction import randomness, vocabulary
from core.redaction.patterns import Pattern, any_of

UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
# Well-known APIs begin the ids of their objects so.
ID_PREFIX = (
    any_of(
        """id msg msgbatch req resp call toolu srvtoolu tooluse chatcmpl cmpl gen run step thread asst file batch
        conv ses session trace span evt event user org team proj prj dpl env acct cus sub price prod pi pm ch in txn
        order job task"""
    )
    + "[_-]"
)

_PLACEHOLDER = Pattern(
    r"""
    # Masked or cut short
    .*REDACTED.* | (?:[A-Za-z]{1,8}[_-]){0,3}(?:[xX.•●…_\#-]+|0{8}[0-]*) | [\w:-]{0,16}[*•]{2,}\w{0,4} | \*+
    | [\w-]{0,16}(?:\.\.\.|…)\w{0,4} | [a-z_-]{0,16}[_-] | .*\.\.\.<.* | .*\}\.\.\.
    # Examples
    | <[^>]*>? | \([a-z ]+\)? | [A-Z_]+_(?:KEY|TOKEN|SECRET|PASSWORD) | .*EXAMPLE(?:KEY)?
    # Templates and variables
    | \$?\{\{.* | [<{]%.* | \{[\w.\[\]()!]*(?:\}|\}.\{.*|:) | %(?:\(\w+\))?[a-z] | __\w+__ | @\w+@ | %\w+%
    | [$\#%]\{[^:]*(?::[?].*|:-?\}|:[\w.:/-]*/.*)? | \$\(.* | \$(?:[A-Z_][A-Z0-9_]*|[a-z_]+(?:[A-Z][a-z]+)*|\d|env:\w+)
    # Where the secret is kept
    | (?:op|vault|ref\+\w+|sm|https?)://[^@]* | (?:arn|vault|env|file|secretref):.* | projects/.* | ![A-Za-z]+
    | (?:~|\.\.?|/[a-z]+)/(?![A-Za-z0-9/]{24})[\w./-]*
    # Encrypted or hashed
    | ENC[\[(].* | \$(?:2[aby]|argon2\w+|[56y])\$.*
    # Versions, colours, regular expressions and validation rules
    | [\^~]?\d+\.\d+\.[\dx.]+ | \#[0-9a-f]{6} | \^?\[(?:[\^\[\\]|\w-\w).* | \(\?.* | (?:required|nullable|string)\|.*
    """,
    re.VERBOSE,
)
_JOINED_WORDS = Pattern(r"\[?[A-Za-z]+(?:[-_ ][A-Za-z]+)*+\]?")
_NAMES_SOMETHING = Pattern(
    vocabulary.TECHNICAL
    + r"""[\w+-]*
    # Addresses, paths and files
    | .*://.* | //.* | [\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,} | [a-z_]{3,}@[a-z-]{2,}
    | [\w.~@-]*(?:/[\w.@*\[\]-]*)+ | [\w.-]+\.[a-z]{1,5}(?::\d+)* | .*\.md\#.*
    # Dates, versions and tickets
    | [\^~<>=]*\d+(?:[.:-]\d+)+\w* | \d{4}-\d\d-\d\dT.* | [@\w/-]+@[\^~v]?\d+\.[\w.-]+
    | (?:RFC\d+)?\#\w+ | [A-Z]{2,}-\d+
    # Flags, settings and pieces of code
    | --?[a-z].* | [\w.-]+=.+ | [a-z\d_]+:\S+ | [A-Z][A-Z\d]*(?:_[A-Z\d]+)+
    | [\[.@{].* | .*\[\w-\w.* | \$\d.* | \w*password[12]\*?
    """,
    re.VERBOSE,
)
_BASE64 = Pattern(r"[A-Za-z0-9+/]{24,}=*")
_PUBLIC = Pattern(
    ID_PREFIX
    + r"""(?!.*(?i:secret|key|token)_) | AC[a-f0-9]{32}$
    # Publishable keys, public keys and certificates
    | (?:pk|cs)_(?:live|test)_ | pk[.-] | (?:pub|phc|sb_publishable)_ | 6L[\w-]{7}AAAA
    | ssh- | AAAA[BCE] | MI[IG]\w{3}(?:AN|CC|MA|CA) | MFkw | MCow | age1 | z6Mk | did:
    # Digests and addresses
    | (?:sha\d+|md5)[_-] | Qm\w{44}$ | baf[ky] | bc1[qp] | 0x\w{40}$
    # PNG, JPEG and GIF in base64
    | iVBOR | /9j/ | R0lGOD
    """,
    re.VERBOSE,
)
# Also after a name, as in a cache's key.
_COMMIT_OR_UUID = Pattern(rf"[0-9a-f]{{40}}|{UUID}|[A-Za-z][\w.:-]{{5,}}[:_-](?:[0-9a-f]{{32,64}}|{UUID})")

_NAME = r"[A-Za-z_$][A-Za-z_]*+(?:\d{1,3}(?![a-z\d])[A-Za-z_]*+)?"
_CALL = Pattern(rf"[&*!(\[]*{_NAME}(?:(?:\??\.|::|->){_NAME})*[(\[{{<][\w.*&$(\[{{)\]}}<>,=:/-]*")
_METHOD_CALL = Pattern(r"[A-Za-z_]\w*[._][a-z_]\w{2,}(?:\.\w+)*[(\[].*")
_REFERENCE = Pattern(
    rf"[&*!:@$(]?{_NAME}(?:(?:\??\.|::|->)[A-Za-z_]\w*)+[!?]?|[&*:@$][A-Za-z_]+|[(\[{{].?[\w\[\]]*|\[\]\w.*"
)
_ENDS_AS_DESCRIPTION = Pattern(
    r".{4,}ing|.{3,}[^fl]ly|.{2,}(?:ally|[ai]ble|ive|ous|less|tion|ful)|specific|only"
)


def is_placeholder(value: str) -> bool:
    if not value or value.lower().rstrip("!?") in vocabulary.KEYWORDS or _PLACEHOLDER.fullmatch(value):
        return True
    parts = map(str.lower, randomness.pieces_of(value))
    return bool(_JOINED_WORDS.fullmatch(value)) and not vocabulary.PLACEHOLDER_PARTS.isdisjoint(parts)


def is_expression(value: str) -> bool:
    if _METHOD_CALL.fullmatch(value):
        return True
    is_code = _CALL.fullmatch(value) or _REFERENCE.fullmatch(value) or not any(map(str.isalnum, value))
    return bool(is_code) and not (randomness.is_random(value) and randomness.is_scrambled(value))


def names_something(value: str) -> bool:
    """An algorithm, an address, a path, a version and the like."""
    if _BASE64.fullmatch(value) and randomness.is_scrambled(value):
        return False
    return bool(_NAMES_SOMETHING.fullmatch(value))


def is_public(value: str) -> bool:
    """It begins as an id, a public key, a digest or an image does."""
    return bool(_PUBLIC.match(value))


def is_commit_or_uuid(value: str) -> bool:
    return bool(_COMMIT_OR_UUID.fullmatch(value))


def is_prose(value: str) -> bool:
    return not vocabulary.FUNCTION_WORDS.isdisjoint(value.lower().split())


def is_description(word: str) -> bool:
    """As in "password: expired"."""
    last = word.lower().rstrip("!").rpartition("-")[2]
    if not last.isalpha() or not (word[1:].islower() or word.isupper() or len(word) == 1):
        return False
    return last in vocabulary.DESCRIPTIONS or last in vocabulary.FUNCTION_WORDS or last.endswith("ed")


def could_be_description(word: str) -> bool:
    """As in "the password is configurable". In a sentence, more words are than in a setting."""
    return is_description(word) or bool(_ENDS_AS_DESCRIPTION.fullmatch(word.lower().rpartition("-")[2]))
