"""How to run each real agent with no account: against the scripted provider, and exporting its telemetry."""

import json
from dataclasses import dataclass

MADE_UP_KEY = "made-up"
QUERY = {"query": "install dependencies with pnpm"}


@dataclass(frozen=True)
class Addresses:
    provider: str
    # The server that takes the telemetry, and the token for it.
    collector: str
    token: str


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


class ClaudeCode:
    name, command = "claude-code", "claude"
    transcripts = ".claude/projects/*/*.jsonl"
    # What its screen shows when it takes a prompt, and while it waits for the model.
    ready = "shift+tab to cycle"
    working = "esc to interrupt"
    script_arguments = ["-p"]
    # What it asks before it runs new hooks, and the keys that agree.
    hook_question = None
    search_call = "mcp__gleanwell__search_knowledge", QUERY
    # The tool by which the model loads a skill, and its argument for the skill's name.
    skill_tool = "Skill", "skill"

    def set_up(self, home, checkout, addresses):
        """Writes its settings, and gives its variables."""
        projects = {str(checkout): {"hasTrustDialogAccepted": True}}
        write(home / ".claude.json", {"hasCompletedOnboarding": True, "projects": projects})
        permissions = {"allow": [self.search_call[0], self.skill_tool[0]]}
        write(
            home / ".claude/settings.json",
            {"enabledMcpjsonServers": ["gleanwell"], "permissions": permissions},
        )
        return {
            "ANTHROPIC_BASE_URL": addresses.provider,
            "ANTHROPIC_AUTH_TOKEN": MADE_UP_KEY,
            "DISABLE_AUTOUPDATER": "1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_ENABLE_TELEMETRY": "1",
            "OTEL_LOGS_EXPORTER": "otlp",
            "OTEL_LOG_USER_PROMPTS": "1",
            "OTEL_LOG_ASSISTANT_RESPONSES": "1",
            "OTEL_LOG_TOOL_DETAILS": "1",
            "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
            "OTEL_EXPORTER_OTLP_ENDPOINT": addresses.collector,
            "OTEL_EXPORTER_OTLP_HEADERS": f"Authorization=Bearer%20{addresses.token}",
        }


class Codex:
    name, command = "codex", "codex"
    transcripts = ".codex/sessions/**/*.jsonl"
    ready = "for shortcuts"
    working = "esc to interrupt"
    script_arguments = ["exec", "--dangerously-bypass-hook-trust"]
    hook_question = "Hooks need review", ["2", "Enter"]
    search_call = "exec", f"text(await tools.mcp__gleanwell__search_knowledge({json.dumps(QUERY)}))"
    # It loads a skill that the prompt names with a dollar sign.
    skill_tool = None

    def set_up(self, home, checkout, addresses):
        settings = f"""
            model_provider = "scripted"
            check_for_update_on_startup = false
            analytics.enabled = false
            projects."{checkout}".trust_level = "trusted"

            [model_providers.scripted]
            name = "scripted"
            base_url = "{addresses.provider}/v1"
            wire_api = "responses"
            env_key = "SCRIPTED_KEY"

            [otel]
            log_user_prompt = true

            [otel.exporter.otlp-http]
            endpoint = "{addresses.collector}/v1/logs"
            protocol = "binary"
            headers.Authorization = "Bearer {addresses.token}"
        """
        write(home / ".codex/config.toml", settings)
        return {"SCRIPTED_KEY": MADE_UP_KEY}


class Gemini:
    name, command = "gemini", "gemini"
    transcripts = ".gemini/tmp/*/chats/*.jsonl"
    ready = "Type your message"
    working = "esc to cancel"
    hook_question = None
    search_call = "mcp_gleanwell_search_knowledge", QUERY
    skill_tool = "activate_skill", "name"

    def set_up(self, home, checkout, addresses):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": False},
            "privacy": {"usageStatisticsEnabled": False},
            "tools": {"allowed": [self.search_call[0], self.skill_tool[0]]},
            "telemetry": {
                "enabled": True,
                "otlpEndpoint": addresses.collector,
                "otlpProtocol": "http",
                "logPrompts": True,
                "traces": True,
            },
        }
        write(home / ".gemini/settings.json", settings)
        write(home / ".gemini/trustedFolders.json", {str(checkout): "TRUST_FOLDER"})
        return {
            "GOOGLE_GEMINI_BASE_URL": addresses.provider,
            "GEMINI_API_KEY": MADE_UP_KEY,
            "OTEL_EXPORTER_OTLP_HEADERS": f"Authorization=Bearer%20{addresses.token}",
        }


PROGRAMS = [ClaudeCode(), Codex(), Gemini()]
