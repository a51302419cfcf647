"""Keys that say what they are, wherever they stand."""

import re

_TAIL = r"[\w-]"

# Where an issuer fixes the length, less is asked for: a key that was cut off is still mostly there.
_PREFIXED = (
    # Gleanwell's own
    r"gw_[a-f0-9]{32}",
    rf"gwl_{_TAIL}{{40}}",
    # Model providers
    rf"sk-(?:ant|proj|svcacct|admin|or|lf|live|test)-{_TAIL}{{12}}",
    r"sk-[\w.]{20}",
    r"(?:hf|gsk|r8)_[A-Za-z0-9]{24}",
    r"(?:xai|pplx|nvapi|tvly|csk)-(?:dev-)?\w{20}",
    r"(?:lsv2_(?:pt|sk)|pcsk)_\w{20}",
    r"ABSK[A-Za-z0-9+/]{40}",
    # Clouds
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}",
    rf"AIza{_TAIL}{{24}}",
    rf"(?:ya29\.|GOCSPX-|1//0){_TAIL}[\w.-]{{20}}",
    r"[\w~.]{3}\dQ~[\w~.-]{30,34}",
    r"do[opr]_v1_[a-f0-9]{32}",
    r"(?:dapi|sbp_|pul-|shp(?:at|ca|pa|ss)_)[a-f0-9]{32}",
    rf"(?:sb_secret_|pscale_(?:tkn|pw|oauth)_|tskey-|fo1_|nfp_|HRKU-){_TAIL}{{20}}",
    r"(?:hv[sbr]|dp\.(?:pt|st|sa|ct))\.[\w.-]{24}",
    r"[A-Za-z0-9]{14}\.atlasv1\.",
    r"AGE-SECRET-KEY-1[A-Z0-9]{20}",
    # Code hosts and registries
    r"(?:gh[pousr]|github_pat)_\w{20}",
    rf"gl(?:pat|ptt|rt|dt|cbt|oas|soat)-{_TAIL}{{16}}",
    r"npm_[A-Za-z0-9]{30}",
    rf"(?:pypi-Ag|dckr_[op]at_|rubygems_|ATATT3|ATBB){_TAIL}{{24}}",
    # Payments, messages, monitoring
    r"(?:[sr]k_(?:live|test|prod)|whsec)_[A-Za-z0-9+/]{12}",
    r"(?:xox[abeoprs]|xapp)-\d[\w-]{10}",
    rf"SG\.{_TAIL}{{16,32}}\.{_TAIL}{{16}}",
    r"(?:SK|key-)[a-f0-9]{32}\b",
    r"[a-f0-9]{32}-us\d",
    rf"\d{{8,10}}:AA{_TAIL}{{30}}",
    rf"(?:sq0(?:atp|csp)-|xkeysib-|PMAK-|NRAK-|figd_|sntry[su]_){_TAIL}{{20}}",
    r"(?:lin_api|ntn|glsa|glc|phx)_[A-Za-z0-9]{30}",
    r"secret_[A-Za-z0-9]{43}",
    # JSON Web Tokens
    rf"eyJ{_TAIL}{{10,}}\.{_TAIL}{{2}}",
)
_WEBHOOKS = r"hooks\.slack\.com/(?:services|workflows|triggers)/|discord(?:app)?\.com/api/webhooks/"

# A key may follow an escaped line break, a percent escape or a colour code with nothing in between.
_START = r"(?:\\[nrt]|%[0-9A-F]{2}|\[[0-9;]{0,12}m|\b)"
TRIGGER = rf"{_START}(?:{'|'.join(_PREFIXED)})|{_WEBHOOKS}"

_BEFORE = re.compile(rf"{_WEBHOOKS}|{_START}", re.ASCII)
# To the key's end, through dots and base64, but not the full stop of a sentence.
_KEY = re.compile(r"(?:[.+/~]{0,4}[\w-]++|(?<=\d):(?=AA))++(?:==?(?!\w))?", re.ASCII)


def span(text: str, start: int, end: int, floor: int) -> tuple[int, int] | None:
    before = _BEFORE.match(text, start)
    key = _KEY.match(text, before.end() if before else start)
    return key.span() if key and key.end() >= end and len(key[0]) >= 16 else None
