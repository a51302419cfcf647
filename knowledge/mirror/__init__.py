"""A folder of Markdown files that follows a project's approved knowledge, and search within it."""
