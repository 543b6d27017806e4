"""A Bernoulli CUSUM: has the failure rate changed from its baseline to one in two?"""

import math
from dataclasses import dataclass

LOWEST_BASELINE = 0.02
HIGHEST_BASELINE = 0.15
BROKEN_RATE = 0.5
THRESHOLD = 9.0
# However long the trouble has lasted, 20 successes bring the score back to 0.
CAP = 13.0
# A streak of successes is a recovery when the trouble would produce it this rarely.
RECOVERY_ODDS = 1e-6
FEWEST_TO_RECOVER, MOST_TO_RECOVER = 5, 20


@dataclass
class Cusum:
    score: float = 0
    failing: bool = False
    run: int = 0  # tasks since the score left 0
    _failures: int = 0
    _streak: int = 0

    def add(self, failed: bool, baseline: float = LOWEST_BASELINE) -> None:
        if failed:
            self.score = min(CAP, self.score + math.log(BROKEN_RATE / baseline))
            self._failures += 1
            self._streak = 0
        else:
            self.score += math.log((1 - BROKEN_RATE) / (1 - baseline))
            self._streak += 1
        self.run += 1
        self.failing |= self.score >= THRESHOLD
        if self.score <= 0 or (self.failing and self._streak >= self._successes_to_recover()):
            self.score, self.failing, self.run, self._failures, self._streak = 0, False, 0, 0, 0

    def _successes_to_recover(self) -> int:
        """Few where every task failed, and many where half of them still passed."""
        rate = (self._failures + 0.5) / (self.run - self._streak + 1)
        needed = math.ceil(math.log(RECOVERY_ODDS) / math.log(1 - rate))
        return max(FEWEST_TO_RECOVER, min(MOST_TO_RECOVER, needed))
