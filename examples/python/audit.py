"""Prints a short audit of a session as JSON: python audit.py SESSION_ID"""

import argparse
import json
import sys
from collections import Counter

from dsh import DSHClient, DSHError, Session


def audit(session: Session) -> dict[str, object]:
    report = session.get_report()
    # What the report does not have, the events do. A fork's inherited events are its parent's work.
    own = [event for event in session.events() if not event.inherited]
    return {
        "session_id": session.id,
        "events_by_type": Counter(event.type for event in own),
        "events_by_actor": Counter(event.actor for event in own),
        "approvals": [
            {name: approval[name] for name in ("tool", "summary", "decision", "decided_by", "verified")}
            for approval in report["approvals"]
        ],
        "files_modified": report["files_modified"],
        "errors": [problem["message"] for problem in report["error_events"] + report["failures"]],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("session_id")
    try:
        print(json.dumps(audit(DSHClient().get_session(parser.parse_args().session_id)), indent=2))
    except DSHError as error:
        sys.exit(f"error: {error}")
