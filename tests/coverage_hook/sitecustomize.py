"""For `make coverage`. The local stack freezes and kills its functions, so each saves its data before it answers."""

import os
import sys


def save_before_each_answer():
    channel, coverage = sys.modules.get("runwire_cli.local.channel"), sys.modules.get("coverage")
    if channel and coverage:
        send = channel.Parent.send

        def saving(self, *arguments):
            if current := coverage.Coverage.current():
                current.save()
            return send(self, *arguments)

        channel.Parent.send = saving


os.register_at_fork(after_in_child=save_before_each_answer)
