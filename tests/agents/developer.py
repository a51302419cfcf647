"""A developer with a fresh home, one checkout, one real agent and a project of their own."""

import os
import subprocess
import uuid

from tests.agents.programs import Addresses
from tests.agents.terminal import Terminal
from tests.real_server import COMMAND, eventually


class Developer:
    def __init__(self, program, installation, home, server, provider):
        self.program, self.home, self.server, self.provider = program, home, server, provider
        self.executable = installation / "bin" / program.command
        self.checkout = home / "app"
        subprocess.run(["git", "init", "-q", self.checkout], check=True)
        self.project = f"p{uuid.uuid4().hex[:8]}"
        self.token = server.token(self.project)
        self.api = server.api(self.token)
        addresses = Addresses(provider.url, server.url, self.post("tokens", role="ingest")["token"])
        self.environment = {
            "HOME": str(home),
            "TMPDIR": str(home),
            # The agents need their Node, a shell and git.
            "PATH": f"{installation / 'bin'}:{os.defpath}",
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
            **program.set_up(home, self.checkout, addresses),
        }
        self.terminal = self.hook_question = None

    def run(self, *command, **variables):
        done = subprocess.run(
            command,
            env=self.environment | variables,
            cwd=self.checkout,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    def gleanwell(self, *arguments):
        return self.run(COMMAND, *arguments, GLEANWELL_URL=self.server.url, GLEANWELL_TOKEN=self.token)

    def connect(self, *options):
        self.hook_question = self.program.hook_question
        return self.gleanwell("connect", self.program.name, *options)

    def start_agent(self):
        socket = self.home / f"tmux-{uuid.uuid4().hex[:8]}"
        self.terminal = terminal = Terminal(socket, [self.executable], self.environment, self.checkout)
        if self.hook_question:
            (question, keys), self.hook_question = self.hook_question, None
            terminal.wait_until(lambda: question in terminal.screen)
            terminal.wait_until(lambda: question not in terminal.screen, pressing=keys)
        terminal.wait_until(lambda: self.program.ready in terminal.screen)

    def say(self, prompt):
        """Gives the first request in which the model got it."""
        self.terminal.type(prompt)
        return self.terminal.wait_until(lambda: self.provider.requests_with(prompt), pressing=["Enter"])[0]

    def has_written(self, text):
        return any(text.encode() in path.read_bytes() for path in self.home.glob(self.program.transcripts))

    def interrupt(self):
        terminal, working = self.terminal, self.program.working
        terminal.wait_until(lambda: working in terminal.screen)
        terminal.wait_until(lambda: working not in terminal.screen, pressing=["Escape"], every=3)

    def quit(self):
        self.terminal.wait_until(self.terminal.has_ended, pressing=["C-c", "C-c"], every=3)

    def wait_until(self, check):
        try:
            return eventually(check)
        except AssertionError as error:
            stored = {speaker: self.said(speaker) for speaker in ("human", "agent", "tool")}
            error.add_note(f"Stored: {stored}\n{self.list('conversations')}\n{self.gleanwell('connections')}")
            error.add_note(self.terminal.screen if self.terminal else "")
            raise

    def list(self, path, **query):
        return self.api.get(path, params={"limit": 200, **query}).raise_for_status().json()["results"]

    def post(self, path, **body):
        return self.api.post(path, json=body).raise_for_status().json()

    def said(self, speaker):
        """What the speaker said, across the project's conversations."""
        paths = [
            f"conversations/{conversation['id']}/messages" for conversation in self.list("conversations")
        ]
        # Telemetry's conversation goes when the transcript covers it.
        replies = (self.api.get(path, params={"limit": 200}).json() for path in paths)
        messages = [message for reply in replies for message in reply.get("results", [])]
        return [message["text"] for message in messages if message["speaker"] == speaker]
