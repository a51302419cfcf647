"""Keys that say what they are, wherever they stand.

Long keys of capitals, small letters and digits need no entry: random_strings.py takes them after any prefix.
"""

import re
from collections.abc import Iterator

from core.redaction import lookalikes, randomness
from core.redaction.patterns import Pattern, Span, any_of

# The least number of characters after the prefix: the prefixes. Less is asked for than the issuer gives, since a key
# that was cut off is still mostly there.
_PREFIXES = {
    10: "sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_ whsec_ npg_ dvc_server_ dvc_mobile_ FLWSECK",
    16: """
        gw_ gwl_ sk- sk_ sk. hf_ gsk_ r8_ xai- pplx- nvapi- tvly- csk- lsv2_ pcsk_ llx- tgp_v1_ wandb_v1_ api_org_
        ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- glptt- glrt- gldt- glcbt- gloas- glsoat- glft- glffct- glimt-
        glagent- GR1348941 npm_ pypi- dckr_ rubygems_ packagist_ CLOJARS_ BBDC- CCIPAT_ CCIPRJ_ bkua_ csa_ sgp_
        ya29. GOCSPX- 1//0 AQ. dop_v1_ doo_v1_ dor_v1_ sbp_ sb_secret_ pul- pscale_ tskey- fo1_ fm2_ nfp_ HRKU- rnd_
        hvs. hvb. hvr. dp.pt. dp.st. dp.sa. dp.ct. AGE-SECRET-KEY- SWMTKN- SWMKEY- sha256~ AstraCS: ucat_ tk-us-
        xoxa- xoxb- xoxc- xoxd- xoxe- xoxe. xoxo- xoxp- xoxr- xoxs- xapp- SG. mlsn. xkeysib- xsmtpsib- AVNS_
        shpat_ shpca_ shppa_ shpss_ shippo_ sq0atp- sq0csp- aact_ persona_production_ duffel_ polar_ api_live
        PMAK- PMAT- NRAK- NRII- NRAA- figd_ sntrys_ sntryu_ lin_api_ ntn_ glsa_ glc_ phx_ dt0c01. rootly_ waka_
        sm_aat_ sm_pat_ sm_sat_ AIK_CI_ AIK_SECRET_ unkey_ vtwn_ tss_ pina_ prf_ lip_ rpa_ samsara_api_ zpka_ rdme_
        os_v2_ cog_ p8e- s-s4t2 squ_ sqp_ sqa_ pat-na1- pat-eu1- ico- fio-u- tfp_ A3-
        """,
    24: """
        AIza ABSK ATATT ATBB ATCTT AKCp cmVmd EAAA EAAB EAAC EAAG EAAM eyJrIjoi eyJtaXJv EZAK EZTK EXO BSA cnvca
        re_ secret_ API- v1.0-
        """,
    32: "fc- key- dapi",
}
_LEAST = {prefix: least for least, prefixes in _PREFIXES.items() for prefix in prefixes.split()}
_PREFIX = any_of(" ".join(map(re.escape, _LEAST)))
# Keys that are known by a mark inside them: the mark, in RE2's syntax, and what stands before it.
_MARKED = {
    r"\b(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}": "",  # AWS
    r"\dQ~[\w~.-]": r"[\w~.]{3}",  # Entra
    r"\d:AA[\w-]": r"\d{7,11}",  # Telegram, whose token follows "bot" in a URL
    r"\.atlasv1\.": r"[A-Za-z0-9]{14}",  # Terraform
}
TRIGGER = "|".join((rf"\b(?:{_PREFIX}|eyJ)", *_MARKED))

STARTS = Pattern(_PREFIX)
_JSON_WEB_TOKEN = Pattern(r"eyJ[\w-]{10,2000}+\.[\w-]{2}")
_MARKED_KEY = Pattern("|".join(before + mark for mark, before in _MARKED.items()), re.ASCII)
# To the key's end, through dots and base64, but not the full stop of a sentence.
_KEY = Pattern(r"(?:[.+/~]{0,4}[\w-]++|:(?=AA)|(?<=CS):)++(?:==?(?!\w))?", re.ASCII)
_UNBROKEN = Pattern(r"[A-Za-z0-9]{8}|(?:[A-Z0-9]{5,6}-){4}")
_SHORTEST = 16
_WINDOW = 300


def spans(text: str, start: int, end: int, floor: int) -> Iterator[Span]:
    marked = _MARKED_KEY.search(text, max(floor, start - 14), end)
    start = marked.start() if marked else start
    key = _KEY.match(text, start, start + _WINDOW)
    if not key or len(key[0]) < _SHORTEST:
        return
    is_key = marked or _JSON_WEB_TOKEN.match(text, start) or _has_prefix(key[0])
    if is_key and not lookalikes.is_placeholder(key[0]) and (whole := _KEY.match(text, start)):
        yield whole.span()


def _has_prefix(key: str) -> bool:
    prefix = STARTS.match(key)
    body = key[prefix.end() :] if prefix else ""
    if not prefix or len(body) < _LEAST[prefix[0]]:
        return False
    return bool(_UNBROKEN.search(body) or randomness.is_scrambled(body)) and not randomness.is_wording(body)
