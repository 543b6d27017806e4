import pytest

from monitor.demo.world import client_report
from monitor.diagnosis.advice import Setting, advise
from monitor.diagnosis.engine import find_cause
from monitor.model import Blame, Resource, State
from tests.support.rig import rulebook


def find(stderr="", status=None, message=""):
    return find_cause(rulebook(), client_report(stderr, message), status, State.ERROR)


@pytest.mark.parametrize(
    ("stderr", "cause"),
    [
        ("CUDA error: out of memory\nterminate called\nSIGABRT: abort called", "gpu_out_of_memory"),
        ("CUDA error 35\nCUDA error 700", "gpu_driver"),
        ("Setting process priority to 0 (13): Permission denied\nSIGSEGV", "app_crash"),
        ("Traceback (most recent call last):\nOSError: [Errno 28] Kein Platz", "disk_full"),
        ("clEnqueueReadBuffer failed: -9999\nCL_INVALID_CONTEXT", "gpu_fault"),
        ("terminate called after throwing an instance of 'St9bad_alloc'", "out_of_memory"),
        ("ls: cannot access /cvmfs/atlas.cern.ch: No such file or directory", "cvmfs_unavailable"),
        ('File "a.py", line 9, in load_checkpoint\nJSONDecodeError: line 1', "checkpoint_corrupt"),
        ("MemoryError: cuMemAlloc failed: out of memory", "gpu_out_of_memory"),
        ("rank 0: Segmentation fault\nforrtl: error (78): process killed (SIGTERM)", "app_crash"),
        ("run.sh: line 3: 81 Killed ./worker\nRuntimeError: no result", "killed"),
        ("Segmentation fault\nFileNotFoundError: out.dat", "app_crash"),
        ("RuntimeError: no result\nSegmentation fault", "app_assertion"),
        ("Checkpoint is truncated, or maybe you are out of disk space?", "checkpoint_corrupt"),
        ("what(): std::bad_alloc: CUDA driver version is insufficient", "gpu_driver"),
        ("run.sh: строка 4: 812 Недопустимая инструкция ./app", "cpu_unsupported"),
        ("cp: 设备上没有空间", "disk_full"),
        ("worker finished abnormally, err code: -9", "killed"),
        ("worker: returncode=-11", "app_crash"),
        ("Check failed: num_cuda_devices > 0 (0 vs. 0)", "gpu_missing"),
        ("the run gave up\nmake: *** [reads.dist] Error 1", "unknown"),
        ("the frobnicator gave up", "unknown"),
    ],
)
def test_the_root_cause_beats_the_last_words(stderr, cause):
    assert find(stderr, 1).cause == cause


@pytest.mark.parametrize(
    "line",
    [
        "boinc_get_opencl_ids returned [0x55d0 , 0x55e0]",
        "apptainer is not installed, using version from CVMFS",
        "AVX512 not available, using AVX2",
        "Checkpoint written, checksum ok",
        "GPU watchdog: enabled",
        "Reading input file a.in: 0 missing values",
        "Setting process priority to 0 (13): Keine Berechtigung",
        "Setting process priority to 0 (13): Отказано в доступе",
        "Setting process priority to 0 (13): 权限不够",
        "Setting process priority to 0 (13): 許可がありません",
    ],
)
def test_what_a_healthy_app_prints_does_not_explain_its_crash(line):
    assert find(f"{line}\nSIGSEGV: segmentation violation", 193).cause == "app_crash"


@pytest.mark.parametrize(
    ("status", "stderr", "message", "cause", "meaning"),
    [
        (197, "", "", "time_limit", "EXIT_TIME_LIMIT_EXCEEDED"),
        (4, "", "process got signal 4", "cpu_unsupported", "SIGILL"),
        (137, "", "", "killed", "SIGKILL"),
        (-1073741515, "", "Die Anwendung konnte nicht starten", "missing_library", "DLL_NOT_FOUND"),
        (195, "app exit status: 0xc0000005", "", "app_crash", "wrapper's child"),
        (241, "called boinc_finish(-9999)", "", "gpu_fault", "-9999 cut to 8 bits"),
        (203, "", "process exited with code 203 (0xcb, -53)", "unknown", "the app's own"),
    ],
)
def test_exit_statuses_are_decoded(status, stderr, message, cause, meaning):
    finding = find(stderr, status, message)
    assert finding.cause == cause
    assert meaning in finding.exit_meaning


def test_the_errors_of_the_windows_debugger_do_not_explain_the_crash():
    log = """Unhandled Exception Detected...
Reason: Access Violation (0xc0000005) at address 0x00401000 read attempt to address 0x00000000
BOINC Windows Runtime Debugger Version 7.24.1
LoadLibraryA( C:\\ProgramData\\BOINC\\dbghelp.dll ): GetLastError = 126
    Window Name      : Out of memory - Notepad
Exiting...
"""
    assert find(log, -1073741819).cause == "app_crash"
    after = find_cause(rulebook(), f"{log}cp: No space left on device", 195, State.ERROR)
    assert (after.cause, after.evidence[0].line) == ("disk_full", 7)


def test_a_success_is_never_a_failure_whatever_it_printed():
    log = client_report("CUDA error 700\nPermission denied", "")
    assert find_cause(rulebook(), log, 0, State.VALID).cause == "none"
    assert find_cause(rulebook(), log, 0).cause == "none"


def test_unknown_failures_that_end_alike_share_a_fingerprint():
    first, second, other = (
        find(log, 9).fingerprint
        for log in (
            "12:01 widget 17 at 0x7f3a gave up in /srv/slots/3/a.dat",
            "13:59 widget 204 at 0x55aa gave up in /opt/slots/11/b.dat",
            "13:59 gadget 204 is sulking",
        )
    )
    assert first == second != other


def advice(stderr, blame=Blame.HOST, **setting):
    return " ".join(advise(find(stderr, 1), blame, Setting(**setting)))


def test_advice_fits_the_system_and_names_the_package():
    log = "error while loading shared libraries: libgfortran.so.5: cannot open shared object file"
    assert "libgfortran5" in advice(log, platform="x86_64-pc-linux-gnu")
    assert "Visual C++" not in advice(log, platform="x86_64-pc-linux-gnu")


def test_advice_gives_the_lines_that_exclude_the_gpu():
    log = "Using CUDA device 1: GeForce GTX 470\nno kernel image is available for execution"
    assert (
        "<exclude_gpu> <url>https://p/</url> <type>NVIDIA</type> <device_num>1</device_num>"
        in advice(log, resource=Resource.NVIDIA, project_url="https://p/")
    )


def test_a_numerical_error_alone_does_not_blame_the_hardware():
    log = "Particle coordinate is NaN"
    assert "overclock" not in advice(log, Blame.UNCLEAR)
    assert "overclock" in advice(log, Blame.HOST)
