"""What `ps` says, on Linux and macOS alike."""

import subprocess

from tests.support import need


def _table():
    listing = subprocess.run([need("ps"), "-A", "-o", "pid=,ppid=,stat="], capture_output=True, text=True, check=True)
    return {int(pid): (int(parent), state) for pid, parent, state in map(str.split, listing.stdout.splitlines())}


def alive(*pids):
    table = _table()
    return {pid for pid in pids if pid in table and not table[pid][1].startswith("Z")}


def frozen(pid):
    return _table()[pid][1].startswith("T")


def descendants(pid):
    table, found = _table(), {pid}
    while more := {child for child, (parent, _) in table.items() if parent in found} - found:
        found |= more
    return found - {pid}
