"""`gleanwell doctor`."""

from collections.abc import Iterator
from dataclasses import asdict

import typer

from core.errors import Problem
from gleanwell.cli.output import JsonOption, say, say_json
from gleanwell.monitoring.doctor import Finding

app = typer.Typer()


@app.command()
def doctor(
    as_json: JsonOption = False,
) -> None:
    """Check the database, keys, disk, broker, processes and models. Exit 1 if a check fails.

    Run it where the server runs, with the same variables. It asks each model in use one tiny question.
    """
    checks = []
    for name, finding in _findings():
        checks.append({"name": name, **asdict(finding)})
        if not as_json:
            say(f"{finding.status:<9}{name:<16} {finding.detail}")
            if finding.remedy:
                say(f"{'':<26}{finding.remedy}")
    is_well = all(check["status"] != "failed" for check in checks)
    if as_json:
        say_json({"ok": is_well, "checks": checks})
    raise typer.Exit(0 if is_well else 1)


def _findings() -> Iterator[tuple[str, Finding]]:
    from gleanwell.management import start_django

    try:
        start_django()
    except (Problem, OSError) as error:
        yield "settings", Finding("failed", str(error), "No other check can run until that is put right.")
        return
    from gleanwell.monitoring.doctor.examination import examine

    yield from examine()
