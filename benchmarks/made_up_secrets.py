"""Secrets in the places where transcripts hold them. All are drawn at random when this runs."""

import random
import string

_chance = random.Random(7)


def _drawn(length: int, alphabet: str = string.ascii_letters + string.digits) -> str:
    return "".join(_chance.choices(alphabet, k=length))


def _hex(length: int) -> str:
    return _drawn(length, "0123456789abcdef")


def _armour(edge: str, kind: str = "RSA ") -> str:
    return f"-----{edge} {kind}PRIVATE KEY-----"


def _lines(separator: str) -> str:
    return separator.join([*(_drawn(64) for _ in range(6)), _drawn(18) + "=="])


_PASSWORD = "Tr4" + _drawn(9)

# Name: (text with @@ where the secret stands, secret).
DESIGNED_FOR = {
    "OpenAI key": ("use @@ for now", "sk-proj-" + _drawn(74) + "T3Blbk" + "FJ" + _drawn(74)),
    "Anthropic key": ("It is @@.", "sk-ant-api03-" + _drawn(93) + "AA"),
    "key with a dot": ("try @@ next", f"sk-{_drawn(24)}.{_drawn(16)}"),
    "GitHub token": ("(@@)", "ghp_" + _drawn(36)),
    "GitHub fine-grained token": ("a\\n@@\\nb", f"github_pat_{_drawn(22)}_{_drawn(59)}"),
    "GitLab token": ("\x1b[32m@@\x1b[0m", "glpat-" + _drawn(20)),
    "AWS key id": ("id @@", "AKIA" + _drawn(16, string.ascii_uppercase + "234567")),
    "AWS secret": ("aws_secret_access_key = @@", f"{_drawn(13)}/{_drawn(7)}+{_drawn(18)}"),
    "Google key": ("密钥是@@。", "AIza" + _drawn(35)),
    "Slack token": ("@@", f"xoxb-{_drawn(12, string.digits)}-{_drawn(12, string.digits)}-{_drawn(24)}"),
    "Slack webhook": (
        "https://hooks.slack.com/services/@@",
        f"T{_hex(8).upper()}/B{_hex(8).upper()}/{_drawn(24)}",
    ),
    "Stripe key": ("pay with @@", "sk_live_" + _drawn(24)),
    "Hugging Face token": ("login('@@')", "hf_" + _drawn(34, string.ascii_letters)),
    "npm token": ("//host/:_authToken=@@", "npm_" + _drawn(36)),
    "SendGrid key": ("send with @@", f"SG.{_drawn(22)}.{_drawn(43)}"),
    "Telegram token": ("bot @@", f"{_drawn(10, '123456789')}:AA{_drawn(33)}"),
    "JSON Web Token": ("got @@ back", f"eyJ{_drawn(33)}.eyJ{_drawn(60)}.{_drawn(43)}"),
    "Mailgun key": ("send with @@", "key-" + _hex(32)),
    "Mailchimp key": ("mailchimp @@", _hex(32) + "-us14"),
    "Pulumi token": ("log in with @@", "pul-" + _hex(40)),
    "Terraform token": ("use @@", f"{_drawn(14)}.atlasv1.{_drawn(67)}"),
    ".NET setting": ('<add key="ApiKey" value="@@" />', _drawn(32)),
    "Gleanwell token": ("log in with @@", "gw_" + _hex(48)),
    "exported variable": ("export API_KEY=@@ && make", f"{_hex(32)}.{_drawn(16)}"),
    "variable with symbols": ("DB_PASSWORD=@@\nDEBUG=1", f"p@$s;{_drawn(6)}&#!"),
    "variable with pairs inside": ("SECRET_KEY=@@; run", f"{_drawn(8)}&{_drawn(5)}={_drawn(8)}"),
    "variable that is a word": ("PGPASSWORD=@@ psql", "marmalade"),
    "variable with a suffix": ("STRIPE_KEY_PROD=@@", _hex(40)),
    "quoted variable": ("SECRET_KEY = '@@'", f"({_drawn(12)} #{_drawn(12)}\\'x"),
    "typed variable": ('api_key: str = "@@"', _drawn(24)),
    "environment in code": ('os.environ["SERVICE_TOKEN"] = "@@"', _drawn(24)),
    "JSON": ('{"user": "app", "password": "@@"}', f'two words\\"{_drawn(5)}'),
    "escaped JSON": ('"{\\"clientSecret\\": \\"@@\\", \\"a\\": 1}"', _drawn(24)),
    "twice escaped JSON": ('{\\\\\\"api_key\\\\\\":\\\\\\"@@\\\\\\"}', _drawn(24)),
    "env file in JSON": ('"A=1\\nTOKEN=@@\\nB=2"', _drawn(24)),
    "YAML": ("db:\n  password: @@\n  port: 5432", "marmalade"),
    "YAML of joined words": ("DB_PASSWORD: @@", "PurpleSecretLlama"),
    "YAML phrase": ("passphrase: @@ # old", "purple llama dances quietly"),
    "YAML block": ("secret: |\n  @@\nnext: 1", f"{_drawn(20)}\n  {_drawn(20)}"),
    "Kubernetes variable": ("- name: DB_PASSWORD\n  value: @@\n", _PASSWORD),
    "XML": ("<password>@@</password>", _PASSWORD),
    "flag": ("deploy --api-key @@ --force", _drawn(24)),
    "flag with =": ("deploy --password=@@ --force", _PASSWORD),
    "bearer header": ('curl -H "Authorization: Bearer @@" host', _drawn(30)),
    "basic header": ("Authorization: Basic @@", _drawn(22) + "=="),
    "key header": ("X-Api-Key: @@\r\nAccept: */*", _hex(32)),
    "cookie": ("Cookie: @@\nHost: a", f"sid={_drawn(24)}; csrf={_drawn(24)}"),
    "URL": ("postgres://app:@@@db.example.com/app", _PASSWORD),
    "URL with @ in the password": ("redis://:@@@cache:6379", f"{_drawn(6)}@{_drawn(6)}"),
    "URL with / in the password": ("amqp://app:@@@queue", f"x{_drawn(6)}/{_drawn(6)}"),
    "URL parameter": ("https://example.com/a?access_token=@@&page=2", _drawn(30)),
    "signed URL": ("https://example.com/a?sv=1&sig=@@", _drawn(43) + "%3D"),
    "connection string": ("Server=db;Password=@@;User Id=app", _PASSWORD),
    "curl login": ("curl -s -u admin:@@ example.com", _PASSWORD),
    "mysql login": ("mysql -u root -p@@ app", _PASSWORD),
    "netrc": ("machine example.com login app password @@", _PASSWORD),
    "SQL": ("CREATE ROLE app PASSWORD '@@';", "marmalade"),
    "sentence": ("the password is @@, keep it safe", _PASSWORD),
    "private key": ("a\n@@\nb", f"{_armour('BEGIN')}\n{_lines(chr(10))}\n{_armour('END')}"),
    "escaped private key": ('"@@\\n"', "\\n".join([_armour("BEGIN", ""), _lines("\\n"), _armour("END", "")])),
    "private key without its end": ("@@\n[output cut]", f"{_armour('BEGIN', 'OPENSSH ')}\n{_lines(chr(10))}"),
    "private key without its start": ("tail:\n@@", f"{_lines(chr(10))}\n{_armour('END')}"),
    "numbered private key": ("1→@@", "\n  12→".join([_armour("BEGIN"), _lines("\n  12→"), _armour("END")])),
}

# No rule was written for these. They show what to expect of whatever else a transcript holds.
NOT_DESIGNED_FOR = {
    "Datadog variable": ("DD_APP_KEY=@@", _hex(40)),
    "Sentry DSN": ("https://@@@o1.ingest.example.com/2", _hex(32)),
    "Azure storage": ("AccountName=a;AccountKey=@@;EndpointSuffix=b", _drawn(86) + "=="),
    "Docker config": ('{"auths": {"r": {"auth": "@@"}}}', _drawn(40)),
    "PHP define": ("define('DB_PASSWORD', '@@');", _PASSWORD),
    "Gradle property": ("signing.password=@@", _PASSWORD),
    "positional argument": ('smtp.login("app", "@@")', _PASSWORD),
    "CSV column": ("user,password\napp,@@", _PASSWORD),
    "Markdown table": ("| password | @@ |", _PASSWORD),
    "pgpass line": ("db:5432:app:app:@@", _PASSWORD),
    "German sentence": ("Das Passwort ist @@", _PASSWORD),
    "unnamed random string": ("here you go: @@", _drawn(40)),
    "recovery phrase": (
        "wallet words: @@",
        "apple river stone cloud tiger lemon chair ocean maple frost wheel candle",
    ),
}
