"""What other hosts' work says of a failure."""

from itertools import combinations

import pytest

from monitor.diagnosis.explain import HostFacts
from monitor.model import DAY, HOUR

TIMES = range(0, 3 * DAY, 4 * HOUR)


@pytest.mark.parametrize("success", TIMES[3:9])
def test_a_host_succeeded_in_just_the_spans_that_hold_its_success(success):
    host = HostFacts("node", None, list, lambda first, last, _: int(first <= success <= last))
    for start, end in combinations(TIMES, 2):
        assert host.succeeded(start, end) == (start <= success <= end)
