"""What stands where a secret could, and is none: placeholders, code, prose, ids and public keys."""

import re

from core.redaction import randomness
from core.redaction.patterns import Pattern, any_of


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Values and types in code and settings, and what examples write for a secret.
_KEYWORDS = _words(
    """true false null none nil undefined yes no on off required optional include omit write read inherit
    enabled disabled str string text int integer bool boolean bytes number any object unknown varchar await
    new func function password passwd pass pwd secret token key apikey bearer value mypassword n/a
    same-origin passphrase username files compat"""
)
# A value made of words is a placeholder if it has one of these.
_PLACEHOLDER_PARTS = _words(
    """your yourpassword example sample placeholder dummy fake mock test changeme change replace replaceme
    insert here todo tbd redacted masked hidden filtered removed sensitive xxx xxxx xxxxx"""
)
# Several words are a sentence, not a passphrase, if they have one of these.
_FUNCTION_WORDS = _words(
    """a an and are as argument be by can flag for from if in instead is it must not of on option options
    flags or parameter should that the this to value was when will with you your"""
)
# What people say about a password, as in "the password is wrong". Their endings give most others away.
_DESCRIPTIONS = _words(
    """falsch leer sicher schwach faux requis vide faible corta larga fuerte fraca forte onjuist fout
    missing wrong right correct incorrect valid invalid empty blank absent present weak strong secure
    insecure safe unsafe short long longer shorter simple complex easy hard good bad fine okay same different
    similar identical unique random private public plain plaintext cleartext clear mandatory necessary
    compulsory temporary permanent stale old current default known unset reset sent kept lost gone shown given
    taken chosen written forgotten stolen broken read held built made found left done ready there here below
    above elsewhere somewhere inside outside again too also still never always now what where which that this
    them mine yours ours theirs something nothing anything everything enough important irrelevant relevant
    critical confidential essential equal case lowercase uppercase numeric alphanumeric static dynamic
    constant literal local global internal external garbage nonsense overkill insufficient sufficient
    redundant obsolete unclear better worse best worst first last next input output field prompt mismatch
    error failure success login continue proceed unlock connect authenticate decrypt encrypt match work change
    update expire rotate disk logs stdout stdin anyone everyone someone nobody users admin admins vault
    bitwarden keychain lastpass keepass env environment
    requires command unnecessary min max minimum maximum auto fresh live real dead open free
    yet today tomorrow later"""
)
# Names of algorithms and products, which mix letters and digits as passwords do.
_TECHNICAL = (
    r"(?i:argon2|pbkdf2|[bs]crypt|sha-?\d|md5|hmac|aes|rsa|ed25519|curve\d|[ehr]s\d{3}\b|base-?\d\d|utf-?\d|latin-?1"
    r"|oauth|auth0|x\.?509|1password|2fa|i18n|k8s|s3\b|ec2|ipv\d|tls|wpa|scram|pkcs|rfc|iso-?\d|cve-|cwe-|nist|fips"
    r"|fido|e2e|urllib|u?int\d|v\d\b|\d+(?:st|nd|rd|th|[a-z]?[bsx]|[dhm]|px|min)\b|\d+\+?-?(?:bit|byte|char|digit|day))"
)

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
    | <[^>]*>? | &(?:lt|\#x3C);.* | ….*… | \([a-z ]+\)? | [A-Z_]+_(?:KEY|TOKEN|SECRET|PASSWORD) | .*EXAMPLE(?:KEY)?
    # Templates and variables
    | \$?\{\{.* | [\w.:/-]*\{[a-z_.]{3,}\}[\w.:/-]* | [<{]%.* | \{[\w.\[\]()!]*(?:\}|\}.\{.*|:)
    | %(?:\(\w+\))?[a-z] | __\w+__ | @\w+@ | %\w+%
    | [$\#%]\{[^:]*(?::[?].*|:-?\}|:[\w.:/-]*/.*)? | \$\(.* | \$(?:[A-Z_][A-Z0-9_]*|[a-z_]+(?:[A-Z][a-z]+)*|\d|env:\w+)
    # Where the secret is kept
    | (?:op|vault|ref\+\w+|sm|https?)://[^@]* | (?:arn|vault|env|file|secretref):.* | projects/.* | ![A-Za-z]+
    | (?:~|\.\.?|/[a-z]+|/Users)/(?![A-Za-z0-9/]{24})[\w./-]*
    # Encrypted or hashed
    | ENC[\[(].* | \$(?:2[aby]|argon2\w+|[56y])\$.*
    # Versions, colours, regular expressions and validation rules
    | [\^~(]?\d+\.\d+\.[\dx.]+\)? | \#(?:[0-9a-f]{6}|[0-9A-F]{6}) | \^?\(?\[(?:[\^\[\\-]|\w-\w).*
    | \(\?.* | (?:required|nullable|string)\|.*
    """,
    re.VERBOSE,
)
_JOINED_WORDS = Pattern(r"\[?[A-Za-z]+(?:[-_ ][A-Za-z]+)*+\]?")
_NAMES_SOMETHING = Pattern(
    _TECHNICAL
    + r"""[\w+-]*
    # Addresses, paths and files
    | .*://.* | //.* | [\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,} | [a-z_]{3,}@[a-z-]{2,}
    | [\w.~@-]*(?:/[\w.@*\[\]-]*)+ | [\w.-]+\.[a-z]{1,5}(?::\d+)* | .*\.(?:md|html)\#.*
    # Dates, versions and tickets
    | [\^~<>=]*\d+(?:[.:-]\d+)+\w* | \d{4}-\d\d-\d\dT.* | [@\w/-]+@[\^~v]?\d+\.[\w.-]+
    | (?:RFC\d+)?\#\w+ | [A-Z]{2,}-\d+ | (?:[A-Z]{2,4}|(?i:bug|issue))\#\d+(?:-[a-z]+)? | \d+x\d+@\w+ | [a-z]+[&+][a-z]+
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
    # Fingerprints of keys
    | 0x[0-9A-F]{16}$ | (?:[0-9A-Fa-f]{2}:){15}
    # Alphabets, names that a C++ compiler made, and SVG paths
    | (?i:abcdefghijklmnopqrstuvwxyz) | _Z[A-Z\d] | [Mm]?[\d.-]+(?:[hvHV][\d.-]+){3} | M\d+-\d+[hvHV]
    # PNG, JPEG, GIF and WebP in base64
    | iVBOR | /9j/ | R0lGOD | UklGR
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
# Minified code and HTML leave no spaces between these and a name.
_OPERATOR = Pattern(
    r"^(?:==|![01]\b|\([\w\[-]+[:\])]|:\w+:$)|\(\)|[a-z]\)[.;{]|===|\w\|\|\w|(?:^\w|:\w+),[a-zA-Z]+:|\{[a-z]+:|[+,/]\w+[._][a-z]{3,}[+(_-]"
    r"|\w->\W|&(?:[lg]t|[lr]dquo)|\.<"
)
_ENDS_AS_DESCRIPTION = Pattern(
    r".{4,}ing|.{3,}[^fl]ly|.{2,}(?:ally|[ai]ble|ive|ous|less|tion|ful)|specific|only"
)


def is_placeholder(value: str) -> bool:
    if not value or value.lower().rstrip("!?") in _KEYWORDS or _PLACEHOLDER.fullmatch(value):
        return True
    parts = map(str.lower, randomness.pieces_of(value))
    return bool(_JOINED_WORDS.fullmatch(value)) and not _PLACEHOLDER_PARTS.isdisjoint(parts)


def is_expression(value: str) -> bool:
    if _METHOD_CALL.fullmatch(value) or _holds_operators(value):
        return True
    is_code = _CALL.fullmatch(value) or _REFERENCE.fullmatch(value) or not any(map(str.isalnum, value))
    return bool(is_code) and not (randomness.is_random(value) and randomness.is_scrambled(value))


def _holds_operators(value: str) -> bool:
    """A generated password may hold an operator by chance, but has more digits and capitals than code."""
    return bool(_OPERATOR.search(value)) and 3 * len(re.findall(r"[A-Z2-9]", value)) < len(value)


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
    return not _FUNCTION_WORDS.isdisjoint(value.lower().split())


def is_description(word: str) -> bool:
    """As in "password: expired"."""
    last = word.lower().rstrip("!").rpartition("-")[2]
    if not last.isalpha() or not (word[1:].islower() or word.isupper() or len(word) == 1):
        return False
    return last in _DESCRIPTIONS or last in _FUNCTION_WORDS or last.endswith("ed")


def could_be_description(word: str) -> bool:
    """As in "the password is configurable". In a sentence, more words are than in a setting."""
    return is_description(word) or bool(_ENDS_AS_DESCRIPTION.fullmatch(word.lower().rpartition("-")[2]))
