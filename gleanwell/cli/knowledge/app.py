import typer

from gleanwell.cli.knowledge import export, find, imports, measures, pull, push, verify

app = typer.Typer(help="Keep approved knowledge in a folder, and search it.", no_args_is_help=True)
app.command()(pull.pull)
# So that a query may be a flag, such as --no-verify.
app.command(context_settings={"ignore_unknown_options": True})(find.find)
app.command()(verify.verify)
app.command()(export.export)
app.command()(push.push)
app.command("import")(imports.import_knowledge)
app.command()(measures.repeats)
app.command()(measures.timeline)
app.command()(measures.calibration)
