"""Conversations from OpenTelemetry. Nothing here imports Django, so files are read as requests are.

requests, wire_*           bytes to spans and log records
conventions, events        a span or record to a step: what went into a model or tool, and what came out
routing                    which conversation each step belongs to
rebuild                    all of a conversation's steps to its messages, whatever order they came in
"""
