"""Talking to any OpenAI-compatible chat endpoint, the embedded model included."""
