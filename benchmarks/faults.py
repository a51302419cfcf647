"""Breaks a real server while it ingests and backfills, then checks it: python -m benchmarks.faults sqlite|postgres

The seed fixes the faults, their order and the conversations. What each fault interrupts is up to the clock.
"""

import argparse
import os
import random
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import httpx2

from benchmarks import faults_setups as setups
from benchmarks.faults_traffic import UNREAD, Model, Record, Senders
from gleanwell.management import start_django
from tests.real_server import eventually

SETUPS = {"sqlite": setups.laptop, "postgres": setups.cluster}
ROLES = ("web", "worker", "scheduler")
MOODS = ("hang", "rate-limit", "fail", "garbage")
GAP_SECONDS = 0.4, 1.6
PATIENCE_SECONDS = 160
FULL_SECONDS = 20
SETTLE_SECONDS = 240
# Anything else tells a sender to drop its data, or does not tell it when to try again.
GOOD_REPLIES = {"200", "201", "202", "503", "no answer"}

SetUp = setups.Laptop | setups.Cluster
Fault = tuple[str, Callable[[], object]]


def schedule(setup: SetUp, model: Model, kills: int, chance: random.Random) -> list[Fault]:
    """The kills in random order, with each other fault put among them."""
    roles = islice(cycle(ROLES), kills)
    faults: list[Fault] = [(f"kill {role}", partial(setup.kill, role)) for role in roles]
    faults += [*setup.faults.items(), ("flush the broker", setup.faults["flush the broker"])]
    faults += [(f"model: {mood}", partial(upset, model, mood)) for mood in MOODS]
    if setups.can_fill(setup.disk):
        faults.append((f"fill the disk for {FULL_SECONDS} s", partial(setups.fill, setup.disk, FULL_SECONDS)))
    else:
        print("No disk will be filled, as mounting a tmpfs was refused.")
    chance.shuffle(faults)
    return faults


def upset(model: Model, mood: str) -> None:
    """Until it has been felt. Hanging calls go on hanging afterwards."""
    model.mood = mood
    with suppress(AssertionError):
        eventually(lambda: model.calls[mood] >= (3 if mood == "hang" else 12), 45)
    model.mood = "well"


def begin(api: httpx2.Client, senders: Senders, old: int) -> None:
    """Two goals backfill the old conversations, and read each new one automatically."""
    senders.import_all([f"old-{number}" for number in range(old)])
    api.patch("settings", json={"auto_extract": True, "daily_token_cap": None}).raise_for_status()
    for name in ("Rules", "Habits"):
        goal = api.post("goals", json={"name": name, "instruction": f"Keep the team's {name}."}).json()
        api.post(f"goals/{goal['id']}/backfills", json={}).raise_for_status()
    senders.start()


def settle(senders: Senders) -> None:
    """Waits for the work to end, and retries the runs that garbage failed, as a person would."""
    from extraction.models import Backfill, Run
    from traces.models import Conversation

    unfinished = (
        Conversation.objects.filter(settling=True),
        Backfill.objects.filter(status__in=Backfill.UNFINISHED),
        Run.objects.filter(status=Run.Status.WAITING),
    )

    def wait() -> None:
        with suppress(AssertionError):
            eventually(lambda: not any(rows.exists() for rows in unfinished), SETTLE_SECONDS)

    wait()
    failed = list(Run.objects.filter(status__in=Run.RETRYABLE))
    for reason, count in Counter(run.reason for run in failed).items():
        print(f"Retrying {count} runs that ended with: {reason}")
    for run in failed:
        senders.send(f"runs/{run.id}/retries", {})
    wait()


def inflict(faults: list[Fault], setup: SetUp, model: Model, chance: random.Random) -> None:
    """Killing a process that is still starting proves little, so a fault waits for work while there is time."""
    began, patience, hits = time.monotonic(), PATIENCE_SECONDS, Counter[str]()
    for name, fault in faults:
        time.sleep(chance.uniform(*GAP_SECONDS))
        waited_from = time.monotonic()
        with suppress(AssertionError):
            eventually(partial(is_at_work, name, model), patience)
        patience -= time.monotonic() - waited_from
        hits[name] += is_at_work(name, model)
        print(f"{time.monotonic() - began:4.0f} s  {name}", flush=True)
        fault()
        if name in ("kill worker", "kill all at once"):
            model.called_at = 0
        for ended in setup.revive():
            print(f"        {ended} had ended by itself")
    print(f"Kills among requests: {hits['kill web']}. Kills among model calls: {hits['kill worker']}.")


def is_at_work(fault: str, model: Model) -> bool:
    if fault == "kill web" or "PostgreSQL" in fault:
        return time.monotonic() - model.record.acknowledged_at < 0.3
    return (
        not fault.startswith(("kill worker", "fill", "model"))
        or time.monotonic() - model.called_at < model.seconds
    )


def judge(record: Record, model: Model, faults_ended: datetime) -> bool:
    from benchmarks import faults_check
    from extraction.models import Backfill, Run
    from knowledge.models import Evidence, Item

    outlasting = Backfill.objects.filter(finished_at__gt=faults_ended).count()
    done_meanwhile = Run.objects.filter(finished_at__lt=faults_ended).count()
    print(
        f"{sum(map(len, record.acknowledged.values())):,} messages acknowledged in {len(record.acknowledged):,}"
        f" conversations. {Run.objects.count():,} runs, {done_meanwhile:,} of them finished among the faults,"
        f" which {outlasting} backfills outlasted. {Item.objects.count()} items with {Evidence.objects.count()} quotes."
        f"\nReplies to senders: {dict(record.replies)}\nModel calls: {dict(model.calls)}"
    )
    wrong = faults_check.faults_in(record)
    wrong += [f"senders were answered {reply}" for reply in record.replies.keys() - GOOD_REPLIES]
    wrong += [f"the model was never called while set to {mood}" for mood in MOODS if not model.calls[mood]]
    missed, tried = faults_check.unnoticed(record), len(faults_check.damages(record))
    print(f"The checks found {tried - len(missed)} of {tried} damages done on purpose.", *missed)
    print(*wrong[:30], f"{len(wrong)} things are wrong." if wrong else "Nothing is wrong.", sep="\n")
    return not wrong and not missed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("setup", choices=SETUPS)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--old", type=int, default=100, help="How many conversations to backfill.")
    options = parser.parse_args()
    chance, record = random.Random(options.seed), Record()
    folder = Path(tempfile.mkdtemp(prefix="gleanwell-faults-"))
    print(f"The processes' logs are in {folder}.")
    with Model(record, options.seed) as model, SETUPS[options.setup](folder, model) as setup:
        api = setup.server.api(setup.server.token("faults"))
        begin(api, senders := Senders(api, record, "new", 6), options.old)
        crowd = Senders(setup.server.api(setup.server.token(UNREAD)), record, UNREAD, 0.3)
        crowd.start()
        inflict(schedule(setup, model, options.kills, chance), setup, model, chance)
        faults_ended, model.seconds = datetime.now(UTC), 0
        senders.stop()
        crowd.stop()
        os.environ |= setup.server.env
        start_django()
        settle(senders)
        print(f"Settled {(datetime.now(UTC) - faults_ended).seconds} s after the last fault.")
        is_sound = judge(record, model, faults_ended)
    sys.exit(not is_sound)


if __name__ == "__main__":
    main()
