"""Uploads transcripts as an agent writes them.

The agent runs `notify`, which queues the event and starts `uploader` in the background.
If the connection delivers knowledge too, the agent runs `offer` at each prompt, which does the same first.
"""
