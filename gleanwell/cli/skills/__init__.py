"""`gleanwell skills`: longer procedures, as SKILL.md files, and checks that they still work."""
