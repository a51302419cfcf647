import base64
import json
import random
import re
import string
import time

import pytest

from benchmarks.made_up_secrets import cases
from core.redaction import REDACTED, redact
from traces.cleaning import clean_id

SECRETS, LOOKALIKES = cases("caught"), cases("lookalikes")


def in_json(text, **options):
    return json.dumps({"output": text, "status": 0}, **options)


def test_the_whole_secret_goes_and_nothing_else():
    assert [redact(case.text) for case in SECRETS] == [case.redacted for case in SECRETS]


def test_prose_code_placeholders_and_identifiers_stay():
    assert [redact(case.text) for case in LOOKALIKES] == [case.text for case in LOOKALIKES]


@pytest.mark.parametrize("ensure_ascii", [True, False])
def test_the_same_holds_inside_a_json_string(ensure_ascii):
    # A random string is a secret as a whole message, but data as the value of a field.
    table = [case for case in SECRETS + LOOKALIKES if not case.text.isalnum()]
    outputs = [json.loads(redact(in_json(case.text, ensure_ascii=ensure_ascii)))["output"] for case in table]
    assert outputs == [case.redacted for case in table]


@pytest.mark.parametrize(
    "dress",
    [
        lambda text: text.replace("\n", "\r\n") + "\r\n",
        lambda text: f"Ça ne marche pas → 数据\n\n{text}\n\nAny idea?",
        lambda text: f"```\n{text}\n```",
        lambda text: "\n".join(f"\x1b[32m{line}\x1b[0m" for line in text.split("\n")),
        lambda text: "\n".join(f"{number:6}\t{line}" for number, line in enumerate(text.split("\n"), 1)),
        lambda text: "\n".join(f"+{line}" for line in text.split("\n")),
        lambda text: in_json(in_json(text + "\n")),
    ],
    ids=["CRLF", "within a message", "fenced", "coloured", "numbered", "diff", "JSON in JSON"],
)
def test_a_secret_goes_however_a_tool_shows_it(dress):
    is_numbered = re.compile(r" *\d+[\t→]").match
    table = [case for case in SECRETS if not is_numbered(case.text) and not case.text.isalnum()]
    assert [dress(case.text) for case in table if case.leaks_into(redact(dress(case.text)))] == []


@pytest.mark.parametrize("indent", [None, 2])
def test_secrets_in_a_list_go(indent):
    sent = {"api_keys": ["Zq9X4kLm2Pw8Rt6Yv1Bn", "Hy3N7cVb5Qe2Ws9Xd4Fg"], "Authorization": ["Basic dTpwNHNz"]}
    text = json.dumps(sent, indent=indent).replace('[\n    "Basic', '["Basic')
    expected = {"api_keys": [REDACTED], "Authorization": [f"Basic {REDACTED}"]}
    assert json.loads(redact(text)) == expected
    assert json.loads(json.loads(redact(json.dumps(text)))) == expected


def test_a_numeric_password_leaves_valid_json():
    inner = json.dumps({"password": 48151623})
    assert json.loads(redact(inner)) == {"password": REDACTED}
    assert json.loads(json.loads(redact(json.dumps(inner)))) == {"password": REDACTED}


def test_a_quote_that_is_never_closed_leaves_valid_json():
    assert redact(in_json("password = 'cut sho")) == in_json(f"password = '{REDACTED}")


@pytest.mark.parametrize("place", ["TOKEN=@@ next", '{"token": "@@"}', "Authorization: Bearer @@"])
def test_a_very_long_secret_goes_whole(place):
    assert redact(place.replace("@@", "a1B2" * 100_000)) == place.replace("@@", REDACTED)


def test_every_row_of_a_long_table_goes():
    rows = [f"user{number},{'' if number < 500 else '@@'},staff" for number in range(1000)]
    table = "\n".join(["name,password,role", *rows])
    assert redact(table.replace("@@", "marmalade")) == table.replace("@@", REDACTED)


@pytest.mark.parametrize("length", [40, 64])
def test_every_key_of_a_long_list_goes(length):
    chance = random.Random(length)
    keys = ["".join(chance.choices(string.ascii_letters + string.digits, k=length)) for _ in range(30)]
    assert redact("\n".join(["The keys are:", *keys])) == "The keys are:" + f"\n{REDACTED}" * 30


def test_a_random_conversation_id_is_kept_and_a_key_is_not():
    name = "Zq9X4kLm2Pw8Rt6Yv1BnHy3N7cVb5Qe2"
    assert clean_id(name) == name
    assert clean_id(f"ghp_{name}").startswith("redacted~")


def test_a_secret_goes_at_the_end_of_a_run_of_names():
    assert redact("key: " * 50 + "password: Kx7mQ2vLp9") == "key: " * 50 + f"password: {REDACTED}"


def test_binary_data_stays_and_a_long_key_or_encoded_secret_goes():
    data = base64.b64encode(random.Random(1).randbytes(1500)).decode()
    settings = base64.b64encode(b"colour=blue\n" * 100 + b"DB_PASSWORD=marmalade").decode()
    assert [redact(text) for text in (data, "ABSK" + data, settings)] == [data, REDACTED, REDACTED]


def test_text_becomes_storable():
    assert redact("\0 password=marmalade") == f"\ufffd password={REDACTED}"
    assert redact("a\0b\ud800 数据 <|endoftext|>") == "a\ufffdb\ufffd 数据 <|endoftext|>"


def test_redacting_again_changes_nothing():
    chance = random.Random(3)
    texts = [case.text for case in SECRETS + LOOKALIKES]
    for _ in range(3000):
        pieces = [
            text[chance.choice([0, 0, 5]) : chance.randrange(10, 200)] for text in chance.sample(texts, 4)
        ]
        once = redact(chance.choice(["", " ", "\n", '"', "\\n", "=", "%3D", "é"]).join(pieces))
        assert redact(once) == once


@pytest.mark.parametrize(
    "unit",
    [
        "\\",
        "%25",
        "%3A%253A",
        "eyJ-sk-",
        "token=",
        "password ",
        "a,password\n---\n",
        "insert into t(password) values('",
        "AKIA" + "A" * 16 + "REDACTED.",
        "mariadb-chpasswd-",
        "curl ",
        "-----BEGIN " + "PRIVATE KEY-----",
        "data:\n",
        "seed phrase ",
        "aB3",
        "login:",
        "pwd: ",
    ],
)
def test_time_grows_in_step_with_hostile_text(unit):
    def seconds(length):
        text = unit * (length // len(unit))
        started = time.process_time()
        redact(text)
        return time.process_time() - started

    seconds(100)
    assert seconds(32_000) < 24 * max(seconds(4_000), 0.002)
