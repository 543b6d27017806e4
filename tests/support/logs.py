"""Output that a working app might write."""

HARMLESS_60_KB = "".join(
    f"[{n // 60:02}:{n % 60:02}] step {n}: energy -{n * 37 % 9973}.5, checkpoint written\n"
    for n in range(1200)
)
