"""From a conversation and a goal to checked findings. Nothing here touches Django or the database."""
