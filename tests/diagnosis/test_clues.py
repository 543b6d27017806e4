"""Errors that no pattern knows, read by their kinds of word."""

import re
import tomllib

import pytest

from monitor.demo.world import client_report
from monitor.diagnosis.engine import find_cause
from monitor.model import State
from tests.support.needs import ROOT
from tests.support.rig import rulebook

CRASH = "SIGSEGV: segmentation violation"


def find(log):
    return find_cause(rulebook(), log, 1, State.ERROR)


@pytest.mark.parametrize(
    "line",
    [
        "GPU 0 has too little memory",
        "too little memory is left on GPU 0",
        "GpuError::MemoryExhausted",
        "GPU_MEMORY_EXHAUSTED",
        "The grid doesn't fit in VRAM",
    ],
)
def test_order_and_spelling_do_not_matter(line):
    finding = find(f"starting\n{line}\nbye")
    assert (finding.cause, finding.rule) == ("gpu_out_of_memory", "words-gpu-memory")
    assert [(each.line, each.text) for each in finding.evidence] == [(2, line)]


@pytest.mark.parametrize(
    "log",
    [
        "Warning: GPU 0 has too little memory",
        "GPU 0 has too little memory, falling back",
        "If you have too little memory on the GPU, use --small",
        "use GPU: no",
        "stopped in /srv/gpu/no-device/run",
        "The GPU is ready, and after a long while the list of candidates was found to be stuck",
        "GPU 0 has too little memory\n" + "".join(f"reading part {c}\n" for c in "abcdefghij"),
    ],
    ids=["warning", "coped", "advice", "setting", "folders", "far apart", "long before the end"],
)
def test_words_that_report_no_fault_are_no_clue(log):
    assert find(log).cause == "unknown"
    assert find(f"{log}\n{CRASH}").cause == "app_crash"


@pytest.mark.parametrize("start", ["[gpu01:4121] ", "Mar  7 09:34:55 gpu01 app[4121]: "])
def test_a_machines_name_is_no_clue(start):
    assert find(f"{start}Signal: Segmentation fault (11)").cause == "app_crash"
    assert find(f"{start}GPU 0 is frozen").cause == "gpu_fault"


@pytest.mark.parametrize("program", ["sieve_cuda", "cuda_kernel", "docker_wrapper", "vboxwrapper"])
@pytest.mark.parametrize(
    "line",
    [
        "run.sh: line 3: 4121 Segmentation fault  ./{}",
        "run.sh: line 3: 4121 Bus error  (core dumped) ./{} --device 0",
        "CalledProcessError: Command '['./{}', '-d']' died with <Signals.SIGSEGV: 11>.",
        "*** Error in `./{}': free(): invalid pointer: 0x0000000001 ***",
    ],
)
def test_the_name_of_a_crashed_program_is_no_clue(line, program):
    assert find(line.format(program)).cause == "app_crash"


def test_a_clue_does_not_make_a_failure_of_a_log_that_ends_well():
    log = "GPU 0 has too little memory\ncalled boinc_finish(0)"
    assert find_cause(rulebook(), log).cause == "none"


def test_a_slip_in_the_code_is_not_read_by_the_names_in_it():
    log = """Traceback (most recent call last):
  File "job.py", line 9, in main
    if not docker.connect(): raise Failure
AttributeError: 'NoneType' object has no attribute 'connect'"""
    assert find(log).cause == "app_assertion"


def test_an_error_takes_its_subject_from_its_stack_trace():
    frames = '  File "decoder.py", line 5, in decode\n    return scan(text)\n' * 4
    log = f'  File "job.py", line 9, in NAME\n    go()\n{frames}JSONDecodeError: line 1'
    assert find(log.replace("NAME", "resume")).cause == "checkpoint_corrupt"
    assert find(log.replace("NAME", "main")).cause == "bad_input"


def test_an_error_takes_its_subject_from_other_errors_and_not_from_working_output():
    assert find("CUDA call failed\nOut of memory").cause == "gpu_out_of_memory"
    assert find("Using CUDA device 0\nOut of memory").cause == "out_of_memory"


def test_every_term_is_used_and_is_written_as_lines_are_read():
    words = tomllib.loads((ROOT / "monitor/diagnosis/rules/words.toml").read_text())
    (terms,) = words["terms"]
    clues = " ".join(clue for rule in words["rule"] for clue in rule["clues"])
    assert set(terms) - set(re.split("[ :]", clues)) == {"no_clue"}
    for phrase in ",".join(terms.values()).split(","):
        assert re.fullmatch(r"[a-z0-9]+(?:\s+[a-z0-9]+)*\*?", phrase.strip()), phrase


@pytest.mark.parametrize("ending", ["", "\n12:00:01 (412): called boinc_finish(1)"])
def test_last_words_need_no_word_for_an_error(ending):
    line = "The ligand has too many torsions"
    assert find(client_report(f"starting\n{line}{ending}", "exit code 1")).cause == "bad_input"
    assert find(client_report(f"{line}\ndocking the rest", "exit code 1")).cause == "unknown"
