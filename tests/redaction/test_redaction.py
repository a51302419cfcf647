import json
import random

import pytest

from benchmarks.made_up_secrets import DESIGNED_FOR
from core.redaction import REDACTED, redact

HASH = "9c1e4b7a" * 5
UUID = "3f2b8c1e-7a4d-4e9b-b1c2-5d6e7f8a9b0c"
HARMLESS = [
    f"commit {HASH} and request {UUID}",
    f'{{"key": "{UUID}", "cache_key": "{HASH}", "token_id": "{UUID}"}}',
    "Reset your password from the settings page. The password is required.",
    "Never log the token: it gives full access.",
    "The secret is that nobody reads them. Use basic authentication or a bearer token.",
    "Password: must be eight characters long",
    "token = get_token()",
    "token = tokens[0]",
    "token := os.Getenv(name)",
    "self.password = password",
    "password = new_password",
    "connect(password=password, api_key=settings.API_KEY, token=tok)",
    'API_KEY = os.environ["API_KEY"]',
    'API_KEY=os.getenv("API_KEY")',
    "const apiKey = process.env.API_KEY;",
    "const token = await login();",
    "def login(password: str, token: Optional[str] = None) -> Token:",
    "interface User { password: string; token: AuthToken }",
    "Token: accessToken,",
    "password: SecretStr",
    "password: newPassword",
    "token: response.data",
    'if token == "abcdefgh":',
    'print("password:", value, "done")',
    'input("Password: ")',
    'max_tokens: 100, "input_tokens": 123456789012, MAX_TOKENS=4096',
    'tokenizer = "bert-base-uncased"',
    'eos_token = "<|endoftext|>"',
    "export API_KEY=$OTHER_KEY TOKEN=${TOKEN} SECRET=$(cat file) PASSWORD=<password>",
    "token: ${{ secrets.DEPLOY_TOKEN }}",
    'curl -H "Authorization: Bearer $TOKEN" -u "$USER:$PASS"',
    "API_KEY=your-key-here",
    "API_KEY=\nDEBUG=1",
    "password:\n  type: string",
    "PASSWORD_FILE=/run/secrets/db PWD=/home/app",
    '"password": null, "secret": true',
    "Pass the --token flag, or --password string",
    "--- PASS: TestLogin2Factor3Times (0.01s)",
    "http://localhost:3000/@vite/client ssh://git@example.com:22/a https://example.com:8443/?to=a@b.c",
    "postgres://app:${DB_PASSWORD}@db/app",
    "task-management-and-scheduling-service sk-learn",
    "A key file opens with -----BEGIN RSA PRIVATE KEY----- and closes with -----END RSA PRIVATE KEY-----.",
    "mysql -u root -p app",
    f'credentials = ["username", "password"], "keys": ["{UUID}"]',
    "API_KEY=\nREGION2=eu1\nDB_PASSWORD=\nS3_BUCKET=",
    "if not password:\n    continue",
    "Password:\nSorry, try again.",
    "token:\n  description: The token",
    "secret:\n  secretName: tls2",
    "const apiKey =\n  process.env.API_KEY;",
    "const token =\n  await login();",
    f"Refresh the token\n{HASH}",
    "test.secret\nnotes2.txt",
    "Forgot your password\nStep2",
    'author = "Someone Else", design: modern, keyboard: qwerty',
]
RANDOM = "Zq9X4kLm2Pw8Rt6Yv1BnHy3N"
BELOW_THEIR_NAMES = [
    ("db:\n  password:\n    @@\n  port: 5432", "marmalade"),
    ("Password:\r\n@@\r\n", "tulip42"),
    ("The password is:\n\n@@", "tulip42!"),
    ("Here is my token:\n```\n@@\n```", RANDOM),
    ("**API key:**\n`@@`", RANDOM),
    ("Client secret\n@@\nCopy", RANDOM),
    ('const apiKey =\n  "@@";', RANDOM),
    ('{"password":\n  "@@",\n "port": 1}', "marmalade"),
    ("<password>\n  @@\n</password>", "tulip42"),
    ("deploy --token \\\n  @@ --force", RANDOM),
    ("API_KEY=\n@@", HASH),
    ("     7→  secret:\n     8→    @@\n", RANDOM + "=="),
]


@pytest.mark.parametrize(("place", "secret"), BELOW_THEIR_NAMES)
def test_a_secret_on_the_line_below_its_name_goes(place, secret):
    text, expected = place.replace("@@", secret), place.replace("@@", REDACTED)
    assert redact(text) == expected
    assert json.loads(redact(json.dumps({"output": text}, ensure_ascii=False))) == {"output": expected}


@pytest.mark.parametrize("name", DESIGNED_FOR)
def test_the_whole_secret_goes_and_nothing_else(name):
    place, secret = DESIGNED_FOR[name]
    assert redact(place.replace("@@", secret, 1)) == place.replace("@@", REDACTED, 1)


@pytest.mark.parametrize(
    "name", [name for name in DESIGNED_FOR if name not in ("Google key", "GitLab token")]
)
def test_a_secret_inside_a_json_string_goes_and_the_json_still_parses(name):
    place, secret = DESIGNED_FOR[name]
    wrapped = json.dumps({"output": place.replace("@@", secret, 1)}, ensure_ascii=False)
    assert json.loads(redact(wrapped)) == {"output": place.replace("@@", REDACTED, 1)}


@pytest.mark.parametrize("indent", [None, 2])
def test_secrets_in_a_list_go(indent):
    sent = {"api_keys": ["Zq9X4kLm2Pw8Rt6Yv1Bn", "Hy3N7cVb5Qe2Ws9Xd4Fg"], "Authorization": ["Basic dTpwNHNz"]}
    text = json.dumps(sent, indent=indent).replace('[\n    "Basic', '["Basic')
    expected = {"api_keys": [REDACTED], "Authorization": [f"Basic {REDACTED}"]}
    assert json.loads(redact(text)) == expected
    assert json.loads(json.loads(redact(json.dumps(text)))) == expected


@pytest.mark.parametrize("text", HARMLESS)
def test_prose_code_and_identifiers_stay(text):
    assert redact(text) == text


def test_a_numeric_password_leaves_valid_json():
    inner = json.dumps({"password": 48151623})
    assert json.loads(redact(inner)) == {"password": REDACTED}
    assert json.loads(json.loads(redact(json.dumps(inner)))) == {"password": REDACTED}


@pytest.mark.parametrize("place", ["TOKEN=@@ next", '{"token": "@@"}', "Authorization: Bearer @@"])
def test_a_very_long_secret_goes_whole(place):
    assert redact(place.replace("@@", "a1B2" * 100_000)) == place.replace("@@", REDACTED)


def test_text_becomes_storable():
    assert redact("a\0b\ud800 数据 <|endoftext|>") == "a\ufffdb\ufffd 数据 <|endoftext|>"


def test_redacting_again_changes_nothing():
    chance = random.Random(3)
    texts = [place.replace("@@", secret, 1) for place, secret in [*DESIGNED_FOR.values(), *BELOW_THEIR_NAMES]]
    texts += HARMLESS
    for _ in range(5000):
        pieces = [
            text[chance.choice([0, 0, 5]) : chance.randrange(10, 200)] for text in chance.sample(texts, 4)
        ]
        once = redact(chance.choice(["", " ", "\n", '"', "\\n", "="]).join(pieces))
        assert redact(once) == once
