"""Marks on what Gleanwell sends out, so that it knows its own words when a trace brings them back."""

# In every file and reply that carries knowledge to an agent.
DELIVERED = "gleanwell:delivered"
# Opens the system prompt of every model call that Gleanwell makes.
OWN_CALL = "[gleanwell:call]"
KNOWLEDGE_FOLDER = ".gleanwell/knowledge"
# The request header that names the agent acting for a token's user.
AGENT_HEADER = "Gleanwell-Agent"
# Stands for each character of purged text, so that other quotes keep their places.
BLACK = "█"
