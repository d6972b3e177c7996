"""The tutorial as one shell script, and what it says that the script prints."""

from tests.manual.pages import blocks
from tests.support.processes import free_port


def script():
    """Two things differ from the page: the port, and a wait for the server, which a person gives unasked."""
    port = free_port()
    wait = f"until (: </dev/tcp/localhost/{port}) 2>/dev/null; do kill -0 $!; sleep 0.1; done\n"
    steps = (block + wait * (" &\n" in block) for block in blocks("tutorial", "sh"))
    return "set -euo pipefail\ntrap 'kill $! 2>/dev/null || true' EXIT\n" + "".join(steps).replace(
        "8000", str(port)
    )


def check(printed, folder):
    promised = [line for block in blocks("tutorial", "text") for line in block.splitlines()]
    assert [line for line in promised if line not in printed] == [], printed
    assert "Warning" not in printed, printed
    assert "Reproduced" in printed, printed
    assert "It counts the missing weight as zero." in (folder / "runs/first/report.html").read_text("utf-8")
