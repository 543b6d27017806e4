"""The state that a row of the server's database stands for, worked out apart from our parsers."""

_VERDICTS = ["pending", "valid", "invalid", "no_verdict", "inconclusive", "timed_out"]
_OUTCOMES = {2: "cancelled", 4: "timed_out", 5: "cancelled", 6: "invalid", 7: "abandoned"}
_ABORTS = {203: "aborted", -197: "aborted", 200: "timed_out", 202: "cancelled", -221: "cancelled"}


def state_of(row):
    if row["server_state"] != 5:
        return "in_progress" if row["server_state"] == 4 else "other"
    if row["outcome"] == 1:
        return dict(enumerate(_VERDICTS)).get(row["validate_state"], "other")
    if row["outcome"] == 3:
        return _ABORTS.get(row["exit_status"], "error") if row["client_state"] == 6 else "error"
    return _OUTCOMES.get(row["outcome"], "other")
