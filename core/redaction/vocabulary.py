"""Ordinary words that stand where a secret could."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Values and types in code and settings, and what examples write for a secret.
KEYWORDS = _words(
    """true false null none nil undefined yes no on off required optional include omit write read inherit
    enabled disabled str string text int integer bool boolean bytes number any object unknown varchar await
    new func function password passwd pass pwd secret token key apikey bearer value mypassword n/a
    same-origin"""
)
# A value made of words is a placeholder if it has one of these.
PLACEHOLDER_PARTS = _words(
    """your yourpassword example sample placeholder dummy fake mock test changeme change replace replaceme
    insert here todo tbd redacted masked hidden filtered removed sensitive xxx xxxx xxxxx"""
)
# Several words are a sentence, not a passphrase, if they have one of these.
FUNCTION_WORDS = _words(
    """a an and are as argument be by can flag for from if in instead is it must not of on option options
    flags or parameter should that the this to value was when will with you your"""
)
# What people say about a password, as in "the password is wrong". Their endings give most others away.
DESCRIPTIONS = _words(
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
    bitwarden keychain lastpass keepass env environment minimum maximum auto fresh live real dead open free
    yet today tomorrow later"""
)
# Names of algorithms and products, which mix letters and digits as passwords do.
TECHNICAL = (
    r"(?i:argon2|pbkdf2|[bs]crypt|sha-?\d|md5|hmac|aes|rsa|ed25519|curve\d|[ehr]s\d{3}\b|base-?\d\d|utf-?\d|latin-?1"
    r"|oauth|auth0|x\.?509|1password|2fa|i18n|k8s|s3\b|ec2|ipv\d|tls|wpa|scram|pkcs|rfc|iso-?\d|cve-|cwe-|nist|fips"
    r"|fido|e2e|urllib|u?int\d|v\d\b|\d+(?:st|nd|rd|th|[a-z]?[bsx]|[dhm]|px|min)\b|\d+\+?-?(?:bit|byte|char|digit|day))"
)
