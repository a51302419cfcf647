"""A program in a terminal of its own, used as a person would use it."""

import os
import subprocess
import time
from contextlib import suppress

import psutil

PATIENCE_SECONDS = 60


class Terminal:
    """A tmux server on `socket`, whose only window runs `command` with no variables but `environment`."""

    def __init__(self, socket, command, environment, folder):
        self.socket = socket
        variables = [f"{name}={value}" for name, value in environment.items()]
        window = ["new-session", "-d", "-x", 160, "-y", 50, "-c", folder, "-P", "-F", "#{pane_pid}"]
        self.process = psutil.Process(int(self._tmux(*window, "env", "-i", *variables, *command)))

    @property
    def screen(self):
        return self._tmux("capture-pane", "-p")

    def has_ended(self):
        try:
            return self.process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    def press(self, *keys):
        self._tmux("send-keys", *keys)

    def type(self, text):
        self.press("-l", text)
        self.wait_until(lambda: text in self.screen)

    def wait_until(self, check, pressing=(), every=1):
        """Presses the keys again `every` so many seconds, as an agent may take an early Enter for a line break."""
        deadline, next_press = time.monotonic() + PATIENCE_SECONDS, 0
        while not (value := check()):
            assert time.monotonic() < deadline, f"It did not happen in time. The screen:\n{self.screen}"
            if pressing and time.monotonic() > next_press:
                self.press(*pressing)
                next_press = time.monotonic() + every
            time.sleep(0.1)
        return value

    def close(self):
        """As closing its window does."""
        self._tmux("kill-server")

    def kill(self):
        for process in [*self.process.children(recursive=True), self.process]:
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def _tmux(self, *arguments):
        command = ["tmux", "-u", "-f", os.devnull, "-S", self.socket, *map(str, arguments)]
        return subprocess.run(command, env={"PATH": os.defpath}, capture_output=True, text=True).stdout
