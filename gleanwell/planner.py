"""Tells SQLite's query planner what a large installation looks like, whatever this one holds so far.

Left alone, it takes a project's id to narrow a table to ten rows, and so walks a whole project to find one row.
Statistics from ANALYZE would be wrong after every large import, and open connections do not read new ones.
"""

from collections.abc import Iterator

from django.db import connection, transaction

ROWS = {
    30: "core_project core_user core_member core_token core_key goals_goal goals_goalversion",
    100_000: "traces_conversation extraction_run memory_command review_promotion review_verdict knowledge_item"
    " knowledge_item_goals knowledge_claim knowledge_embedding knowledge_evidence knowledge_delivery",
    1_000_000: "traces_message knowledge_serving",
}
OTHER_ROWS = 10_000
# How many values these columns have. Any other is taken to leave a few rows.
VALUES = {
    2: "project_id",
    4: "goal_id version_id goal_version_id backfill_id status tier kind outcome priority",
    30: "owner_id user_id author_id reviewer_id proposer_id person_id creator_id",
    1000: "knowledge_serving.item_id",
}
A_FEW = 3
PARTIAL_SHARE = 10


def describe_tables() -> None:
    """Connections that are opened afterwards follow it."""
    if connection.vendor != "sqlite":
        return
    wanted = set(_statistics())
    with connection.cursor() as cursor:
        if cursor.execute("SELECT 1 FROM sqlite_schema WHERE name = 'sqlite_stat1'").fetchone():
            cursor.execute("SELECT tbl, idx, stat FROM sqlite_stat1")
            if set(cursor.fetchall()) == wanted:
                return
        with transaction.atomic():
            # This reads no table: the first makes sqlite_stat1, and the second loads it.
            cursor.execute("ANALYZE sqlite_schema")
            cursor.execute("DELETE FROM sqlite_stat1")
            cursor.executemany("INSERT INTO sqlite_stat1 VALUES (%s, %s, %s)", list(wanted))
            cursor.execute("ANALYZE sqlite_schema")


def _statistics() -> Iterator[tuple[str, str, str]]:
    """For each index: its rows, then how many are left by its first column, its first two, and so on."""
    rows, values = ({name: n for n, names in one.items() for name in names.split()} for one in (ROWS, VALUES))
    with connection.cursor() as cursor:
        cursor.execute(
            'SELECT t.name, i.name, i."unique", i.partial FROM sqlite_schema t, pragma_index_list(t.name) i'
            " WHERE t.type = 'table'"
        )
        for table, index, is_unique, is_partial in cursor.fetchall():
            left = [rows.get(table, OTHER_ROWS) // (PARTIAL_SHARE if is_partial else 1)]
            cursor.execute("SELECT name FROM pragma_index_info(%s) ORDER BY seqno", [index])
            for (column,) in cursor.fetchall():
                count = values.get(f"{table}.{column}") or values.get(column) or max(2, left[-1] // A_FEW)
                left.append(max(1, left[-1] // count))
            if is_unique:
                left[-1] = 1
            # With so few values in first columns, it would try each in turn and pass over an index in the right order.
            yield table, index, " ".join([*map(str, left), "noskipscan"])
