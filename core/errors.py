"""Failures that a person can act on. The API, the pages and the command line each show them their own way."""


class Problem(Exception):
    status = 400
    code = "invalid"
    heading = "That did not work"
    # In seconds, when it is known how long to wait.
    retry_after = 0

    def __init__(self, detail: str, *, code: str | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        self.code = code or self.code


class Invalid(Problem):
    pass


class Unauthenticated(Problem):
    status = 401
    code = "not_authenticated"


class Forbidden(Problem):
    status = 403
    code = "forbidden"
    heading = "Not allowed"


class NotFound(Problem):
    status = 404
    code = "not_found"
    heading = "Not found"


class Conflict(Problem):
    status = 409
    code = "conflict"


class TooLarge(Problem):
    status = 413
    code = "too_large"


class Unavailable(Problem):
    """Worth trying again later."""

    status = 503
    code = "unavailable"
