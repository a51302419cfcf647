"""Goals to start from. Each says what to keep and what to ignore, which is what a model needs."""

STARTERS: dict[str, str] = {
    "Conventions and corrections": (
        "Keep conventions, preferences, decisions and pitfalls that would change how an agent works on this "
        "project in a later, different task. Ignore one-off task instructions, questions and status."
    ),
    "Pitfalls and fixes": (
        "Keep pitfalls that an agent could meet again: a command, tool or library that failed or behaved "
        "unexpectedly, why, and what worked instead. Ignore typos, passing outages and bugs in the code that "
        "was being written."
    ),
    "Decisions": (
        "Keep design and product decisions that a person made or agreed to, with the reason and the rejected "
        "alternative where given. Ignore open questions, ideas that nobody accepted and routine steps."
    ),
    "User preferences": (
        "Keep what the user says about how they like things done and would want remembered next time: tools, "
        "style, tone, formats, likes and dislikes. Ignore details that matter only to the current request."
    ),
}
