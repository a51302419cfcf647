"""Uploads transcripts as an agent writes them.

The agent runs `notify`, which queues the event and starts `uploader` in the background.
"""
