"""Conversations, and every way in.

Reading imports no Django, so that the command line shares it:

    formats/, otlp/            a file of each format, and OpenTelemetry, to the `shapes`
    unpacking                  what is inside a compressed file or an export's zip
    dates                      times as people and spreadsheets spell them
    records, loose             the JSON objects in a file, and their fields
    decoding, exchanges        one chat message, and a model's request and response, in any vendor's shape
    injected, echoes           the words that no person wrote: a harness's, and Gleanwell's own
    drift                      the records that a reader does not know
    history, run_trees         histories that repeat one another, and trees of runs, merged
    resends, rereading         what is sent again or said again, and two readings of one transcript, paired
    assembly, derived, keys    names for conversations and messages that come without
    cleaning, limits           redacted, storable and within the limits

Storing: `api`, `bodies` and `views/` take requests, `actions/` writes, and `queries` holds the one access check.
"""
