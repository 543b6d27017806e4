"""Naming the cause from a task's state, exit status and stderr."""

from dataclasses import replace

from monitor.diagnosis import logs
from monitor.diagnosis.exit_status import Decoded, decode_exit
from monitor.diagnosis.matching import LIKELY, SPECIFIC, Hit, find_hits
from monitor.diagnosis.patterns import Haystack
from monitor.diagnosis.rulebook import Rulebook
from monitor.model import Cause, Confidence, Evidence, Finding, State
from monitor.text import one_line

EVIDENCE_LINES = 3
EVIDENCE_WIDTH = 240

_BY_STATE = {
    State.VALID: (Cause.NONE, "The task succeeded and was validated."),
    State.PENDING: (Cause.NONE, "The task succeeded and waits for validation."),
    State.INCONCLUSIVE: (Cause.NONE, "The task succeeded; another copy will decide the verdict."),
    State.NO_VERDICT: (Cause.NONE, "The task succeeded, but its work unit cannot be validated."),
    State.IN_PROGRESS: (Cause.NONE, "The task has not been reported yet."),
    State.OTHER: (Cause.NONE, "The site shows no failure for this task."),
    State.INVALID: (Cause.INVALID_RESULT, "The task finished, but its result was rejected."),
    State.TIMED_OUT: (Cause.DEADLINE_MISSED, "The task was not returned by its deadline."),
    State.CANCELLED: (Cause.CANCELLED_BY_SERVER, "The project no longer needed the task."),
    State.ABORTED: (Cause.ABORTED_BY_USER, "The task was aborted on the machine."),
    State.ABANDONED: (Cause.ABANDONED, "The project was reset or detached with the task on board."),
}


def find_cause(
    book: Rulebook, stderr: str, exit_status: int | None = None, state: State | None = None
) -> Finding:
    """`state` is None for a bare log."""
    log = Haystack(logs.without_crash_dumps(logs.plain(stderr)))
    decoded = decode_exit(book, exit_status, log.text)
    hits = [] if state in _BY_STATE else find_hits(book, log)
    hits = sorted([*hits, *filter(None, [decoded.hit])], key=lambda hit: hit.order)
    position = len(log.text)
    if state in _BY_STATE:
        cause, summary = _BY_STATE[state]
        finding = Finding(cause, Confidence.HIGH, summary)
    elif state is None and _ended_well(decoded, exit_status, hits, log):
        finding = Finding(Cause.NONE, Confidence.MEDIUM, "The app ended normally.")
    elif hits:
        finding = _from_hits(hits, log)
        position = hits[0].span[1] if hits[0].span else position
    else:
        finding = _unknown(log, decoded)
    gpu, device = logs.named_gpu(log.text, position)
    return replace(
        finding,
        exit_meaning=decoded.meaning if decoded.status != 0 else None,
        gpu=gpu,
        device=device,
        os=logs.operating_system(log.lowered),
        vendor=logs.gpu_vendor(log.lowered),
    )


def _ended_well(decoded: Decoded, given: int | None, hits: list[Hit], log: Haystack) -> bool:
    if "<message>" in log.lowered:  # the client adds one only to a failure
        return False
    reported_by_client = "<core_client_version>" in log.lowered and "</stderr_txt>" in log.lowered
    if given == 0 or (reported_by_client and decoded.status == 0):
        return True
    # A clue is too weak to overrule an exit status of 0.
    return decoded.status == 0 and all(hit.rank < LIKELY or hit.rule.clues for hit in hits)


def _from_hits(hits: list[Hit], log: Haystack) -> Finding:
    best = hits[0]
    agreeing = [hit for hit in hits if hit.rule.cause is best.rule.cause]
    evidence: dict[int, Evidence] = {}
    for span in [hit.span for hit in agreeing if hit.span][: EVIDENCE_LINES * 2]:
        line = _evidence(log, span)
        evidence.setdefault(line.line, line)
    confidence = Confidence.LOW
    if best.rank >= LIKELY:
        confidence = Confidence.HIGH if best.rank >= SPECIFIC else Confidence.MEDIUM
    return Finding(
        cause=best.rule.cause,
        confidence=confidence,
        summary=best.rule.summary or f"The rule {best.rule.id} matched.",
        evidence=tuple(evidence.values())[:EVIDENCE_LINES],
        rule=best.rule.id,
        advice=best.rule.advice,
        library=next((one_line(hit.library, 80) for hit in agreeing if hit.library), None),
    )


def _evidence(log: Haystack, span: tuple[int, int]) -> Evidence:
    start, end = log.window(span[0])
    if end - start > EVIDENCE_WIDTH:
        # A long line, or a log that lost its newlines: keep the part that matters, in whole words.
        start = max(start, log.text.find(" ", max(start, span[0] - 40), span[0]))
        start = max(start, span[0] - 80)
        end = min(end, start + EVIDENCE_WIDTH)
    line = log.text[start:end].replace("<message>", "").replace("</message>", "")
    return Evidence(log.text.count("\n", 0, span[0]) + 1, line.strip())


def _unknown(log: Haystack, decoded: Decoded) -> Finding:
    last_lines = logs.last_lines(log.text)
    summary = "No rule explains this failure."
    if decoded.status:
        summary = f"The task ended with exit status {decoded.status}, and nothing says why."
    return Finding(
        cause=Cause.UNKNOWN,
        confidence=Confidence.LOW,
        summary=summary,
        evidence=tuple(Evidence(number, text) for number, text in reversed(last_lines)),
        fingerprint=logs.fingerprint(log.text, decoded.status),
    )
