import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from knowledge.index.hybrid import Index, Scope

ITEMS = {
    "hooks": "Never commit with --no-verify, because the hooks format the code.",
    "verify": "Verify that no commit is left unpushed.",
    "ireland": "Billing runs in s3.eu-west-1.example.com only.",
    "london": "Reports are kept in the region eu-west-2.",
    "pnpm": "Install packages with pnpm, not npm.",
    "config": "Timeouts are set in src/app/config.py by readRetryBudget and MAX_POOL_SIZE.",
    "migrations": "Run the migrations before starting the server.",
    "zh-database": "数据库迁移必须先在预发布环境运行。",
    "zh-logs": "日志里不要写用户的手机号码。",
    "ja": "デプロイの前に必ずテストを実行してください。",
    "ko": "배포는 금요일에 하지 않습니다.",
    "ru": "Перед выпуском обновите список изменений.",
    "it": "La velocità delle query va misurata prima del rilascio.",
    "cpp": "The parser is written in C++.",
}


def filled(vector_of):
    index = Index()
    for key, text in ITEMS.items():
        index.put(key, text, vector_of(text), "team")
    return index


@pytest.fixture(params=["keywords", "meaning"])
def vector_of(request):
    if request.param == "keywords":
        return lambda text: None
    embed = request.getfixturevalue("embed")
    return lambda text: embed([text])[0]


def keys(hits):
    return [key for key, _ in hits]


def search(index, query, vector=None, groups=("team",)):
    return keys(index.search(query, vector, Scope(groups), limit=5))


def unit_vectors(count, seed=0):
    vectors = np.random.default_rng(seed).standard_normal((count, 384), dtype=np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("--no-verify", "hooks"),
        ('may I use "--no-verify', "hooks"),
        ("eu-west-1", "ireland"),
        ("which region keeps reports, eu-west-1?", "ireland"),
        ("EU-WEST-2", "london"),
        ("config.py", "config"),
        ("readRetryBudget", "config"),
        ("retry budget", "config"),
        ("max_pool_size", "config"),
        ("migration", "migrations"),
        ("pnpm AND (NOT*", "pnpm"),
        ("ｐｎｐｍ", "pnpm"),
        ("c++", "cpp"),
        ("数据库", "zh-database"),
        ("如何运行数据库迁移", "zh-database"),
        ("手机号", "zh-logs"),
        ("デプロイ", "ja"),
        ("배포", "ko"),
        ("список изменений", "ru"),
        ("velocita", "it"),
    ],
)
def test_finds_identifiers_flags_and_other_scripts(vector_of, query, first):
    assert search(filled(vector_of), query, vector_of(query))[0] == first


@pytest.mark.parametrize(
    "query",
    [
        "banana bread with walnuts",
        "how to tune a guitar",
        "今天的天气很好",
        "рецепт борща",
        '"',
        "",
        "\0",
    ],
)
def test_an_unrelated_query_finds_nothing(vector_of, query):
    assert search(filled(vector_of), query, vector_of(query)) == []


def test_finds_by_meaning_without_a_shared_word(embed):
    query = "add a JavaScript dependency"
    assert search(filled(lambda text: embed([text])[0]), query, embed([query])[0])[0] == "pnpm"


def test_a_shared_word_does_not_push_out_a_closer_meaning():
    query, other = np.eye(2, dtype=np.float32)
    index = Index()
    index.put("meaning", "Use pnpm.", 0.45 * query + 0.89 * other, "team")
    index.put("word", "The library closes early.", 0.35 * query + 0.94 * other, "team")
    assert search(index, "add a library to the web client", query) == ["meaning", "word"]


@pytest.mark.parametrize(
    ("text", "twin"),
    [
        ("Install packages with npm, not pnpm.", "pnpm"),
        ("先在预发布环境执行数据库的迁移", "zh-database"),
        ("Обновите список изменений до выпуска.", "ru"),
        ("Misurare la velocità delle query prima di rilasciare.", "it"),
    ],
)
def test_a_statement_finds_its_near_twin(vector_of, text, twin):
    assert keys(filled(vector_of).neighbours(text, vector_of(text), Scope(["team"]), limit=3))[0] == twin


def test_an_unrelated_statement_has_no_neighbours(vector_of):
    text = "Giraffes eat acacia leaves."
    assert filled(vector_of).neighbours(text, vector_of(text), Scope(["team"]), limit=3) == []


def test_hidden_entries_neither_show_nor_crowd_out_nor_change_scores():
    vector = unit_vectors(1)[0]
    index = Index()
    index.put("ours", "use pnpm here", vector, "team")
    before = index.search("pnpm workspaces", vector, Scope(["team"]), limit=5)
    for number in range(500):
        index.put(f"private-{number}", "pnpm workspaces", vector, "owner")
    assert index.search("pnpm workspaces", vector, Scope(["team", "unknown"]), limit=5) == before
    assert search(index, "pnpm", vector, groups=[]) == []


def test_an_entry_without_a_vector_is_found_among_those_with_one():
    first, second = unit_vectors(2)
    index = Index()
    index.put("embedded", "keep logs short", first, "team")
    index.put("waiting", "rotate keys monthly", None, "team")
    assert search(index, "when to rotate certificates", second) == ["waiting"]


def test_after_any_puts_and_removals_it_answers_like_a_fresh_index():
    chance, vectors = random.Random(1), unit_vectors(20)
    words = ["alpha", "beta", "gamma", "--force", "数据", "eu-west-1"]
    index, entries = Index(), {}
    for _ in range(2000):
        key = str(chance.randrange(60))
        if chance.random() < 0.3:
            index.remove(key)
            entries.pop(key, None)
        else:
            entries[key] = (
                " ".join(chance.sample(words, 2)),
                chance.choice([None, *vectors]),
                chance.choice("ab"),
            )
            index.put(key, *entries[key])
    fresh = Index()
    for key, entry in entries.items():
        fresh.put(key, *entry)
    assert len(index) == len(entries)
    for word, vector in zip(words, vectors, strict=False):
        hits = index.search(word, vector, Scope(["a"]), limit=60)
        assert hits
        assert hits == fresh.search(word, vector, Scope(["a"]), limit=60)


def test_the_rough_scan_of_a_large_index_keeps_near_vectors(monkeypatch):
    monkeypatch.setattr("knowledge.index.vectors._MOST_SCANNED_IN_FULL", 0)
    vectors, index = unit_vectors(5000), Index()
    for number, vector in enumerate(vectors):
        index.put(str(number), "", vector, "team")
    for first in range(0, 100, 5):
        between = vectors[first : first + 5].sum(axis=0) / 5**0.5
        found = keys(index.neighbours("", between, Scope(["team"]), limit=5))
        assert sorted(map(int, found)) == list(range(first, first + 5))


def test_keeps_the_exact_nearest_vectors():
    vectors = unit_vectors(5020) + unit_vectors(1, seed=1) / 2
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    index = Index()
    for number, vector in enumerate(vectors[:5000]):
        index.put(str(number), "", vector, "team")
    kept = 0
    for query in vectors[5000:]:
        exact = {str(number) for number in np.argsort(vectors[:5000] @ query)[-10:]}
        kept += len(exact & set(keys(index.neighbours("", query, Scope(["team"]), limit=10))))
    assert kept >= 190


def test_threads_read_their_own_writes():
    index, vectors = Index(), unit_vectors(600)

    def put_and_find(number):
        index.put(str(number), f"rule r{number}x", vectors[number], "team")
        return search(index, f"r{number}x", vectors[number])[0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(put_and_find, range(600))) == [str(number) for number in range(600)]
