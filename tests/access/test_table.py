"""tests/routes.txt must name every route, so that a new one cannot go unjudged."""

import inspect
from collections import defaultdict

from tests.routes import calls, views
from tests.stage import set_stage


def methods_of(view):
    """A page is one function for every method. It takes a POST if it speaks of one, and else a GET."""
    if shape := getattr(view, "view_class", None):
        # Django's form views take PUT for POST.
        names = {"get", "post"} if hasattr(shape, "form_class") else {"get", "post", "put", "patch", "delete"}
        return {name.upper() for name in names & set(shape.http_method_names) if hasattr(shape, name)}
    source = inspect.getsource(inspect.unwrap(view))
    if "@require_POST" in source or "@csrf_exempt" in source:
        return {"POST"}
    return {"GET", "POST"} if "POST" in source else {"GET"}


def test_the_table_has_every_route_with_every_method_that_it_takes(db, model):
    listed = defaultdict(set)
    for call in calls(set_stage(model)):
        listed[call.route].add(call.method)
    missing = [
        f"{method} /{route}" for route, view in views() for method in sorted(methods_of(view) - listed[route])
    ]
    assert not missing, "Add to tests/routes.txt:\n" + "\n".join(missing)
