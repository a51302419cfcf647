import subprocess
import sys


def test_the_web_process_starts_without_the_libraries_that_are_slow_to_import():
    code = "import sys, gleanwell.asgi, gleanwell.urls; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    assert set(done.stdout.decode().split()).isdisjoint({"openai", "mcp", "onnxruntime", "celery"})
