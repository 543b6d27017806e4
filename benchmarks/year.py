"""A year of a mixed farm: which losses are told and how soon, and what is told in vain."""

import os
import random
import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

from benchmarks import year_owner
from benchmarks.direct import monitoring
from benchmarks.report import print_table
from benchmarks.year_farm import MACHINES, Farm, Machine
from monitor.config import Config
from monitor.model import DAY, HOUR, Message
from tests.simulators import effects
from tests.simulators.direct import START

SEEDS = [int(seed) for seed in os.environ.get("YEAR_SEEDS", "401 402 403 404").split()]
DAYS = int(os.environ.get("YEAR_DAYS", "365"))
POLL_HOURS = 6
LEARNING = 15 * DAY  # in which it sees the weekends, and nothing breaks or is counted
BREAKS_EVERY, OWNER_ACTS_EVERY, POWER_FAILS_EVERY = 25 * DAY, 90 * DAY, 180 * DAY
RAMPS = (0, 0, 3, 20)  # days
# The kinds of incident that are of a project, each with what can rightly cause it.
OF_PROJECTS = {"unreadable": ("down",), "no_work": ("down", "dry", "uploads")}


@dataclass
class Breakdown:
    way: str
    left: float
    machines: list[str]
    began: int
    at_its_worst: float
    lasts: float  # from then on, unless it is told
    told: int | None = None
    mended: float = float("inf")

    @property
    def ends(self) -> float:
        """The owner mends it a day after being told."""
        return min(self.at_its_worst + self.lasts, (self.told or float("inf")) + DAY)


class Year:
    def __init__(self, seed: int) -> None:
        self.chance = random.Random(seed)
        self.farm = Farm(self.chance)
        self.breakdowns: list[Breakdown] = []
        self.in_vain: list[tuple[int, Message]] = []
        self.of_projects = 0
        self._true: set[int] = set()
        self._open: dict[int, list[str]] = {}
        self._plans: dict[str, tuple[float, year_owner.Plan]] = {}
        self._busy_until = {machine.name: 0.0 for machine in self.farm.machines}

    def live(self) -> None:
        farm, end = self.farm, START + LEARNING + DAYS * DAY
        with monitoring(farm.sites) as (turns, sent):
            while farm.now < end or any(machine.effect for machine in farm.machines):
                for _ in range(POLL_HOURS):
                    farm.work_an_hour()
                turns.once()
                while sent:
                    self._hear(sent.pop(0))
                self._mend()
                self._follow_plans()
                if START + LEARNING < farm.now < end:
                    self._make_things_happen(turns.config)

    def _hear(self, message: Message) -> None:
        """A second word of one breakdown is in vain too, and so is the end of a false alarm."""
        now = self.farm.now
        for incident in message.incidents:
            if incident["kind"] not in OF_PROJECTS:
                self._hear_of_machine(incident, message.event)
            elif message.event == "opened":
                self._hear_of_project(incident)
        if now <= START + LEARNING:
            return
        if not self._true & {incident["id"] for incident in message.incidents}:
            self.in_vain.append((now, message))
        elif all(incident["kind"] in OF_PROJECTS for incident in message.incidents):
            self.of_projects += 1

    def _hear_of_machine(self, incident: dict, event: str) -> None:
        now, id_ = self.farm.now, incident["id"]
        self._open.pop(id_, None)
        its = [b for b in self.breakdowns if set(incident["machines"]) & set(b.machines)]
        if event == "opened":
            self._open[id_] = incident["machines"]
            for breakdown in its:
                if breakdown.told is None and now <= breakdown.mended + 2 * DAY:
                    breakdown.told = now
                    self._true.add(id_)
        elif any(b.told and b.told <= now <= b.mended + 30 * DAY for b in its):
            # A trouble that grew worse ends as another incident, which was never told.
            self._true |= {id_} - {i["id"] for _, m in self.in_vain for i in m.incidents}

    def _hear_of_project(self, incident: dict) -> None:
        kind = incident["kind"]
        for trouble in self.farm.troubles:
            if (
                f"p{trouble.project}" in incident["projects"]
                and trouble.what in OF_PROJECTS[kind]
                and self.farm.now <= trouble.until + 2 * DAY
                and kind not in trouble.told_as
            ):
                trouble.told_as.add(kind)
                self._true.add(incident["id"])

    def _mend(self) -> None:
        now = self.farm.now
        for breakdown in self.breakdowns:
            if breakdown.ends <= now < breakdown.mended:
                breakdown.mended = now
                for machine in self.farm.machines:
                    if machine.name in breakdown.machines:
                        machine.effect, self._busy_until[machine.name] = None, now + 5 * DAY

    def _follow_plans(self) -> None:
        for name, (due, plan) in list(self._plans.items()):
            if due <= self.farm.now and (wait := next(plan, None)) is not None:
                self._plans[name] = (self.farm.now + wait, plan)
            elif due <= self.farm.now:
                del self._plans[name]
                self._busy_until[name] = self.farm.now + 2 * DAY

    def _is_free(self, machine: Machine) -> bool:
        """A second trouble on top of a first would rightly be the same incident."""
        is_open = any(machine.name in names for names in self._open.values())
        is_busy = machine.effect or machine.name in self._plans
        return not (is_open or is_busy or self.farm.now < self._busy_until[machine.name])

    def _happens_every(self, seconds: float) -> bool:
        return self.chance.random() < POLL_HOURS * HOUR / seconds

    def _make_things_happen(self, config: Config) -> None:
        farm, chance, now = self.farm, self.chance, self.farm.now
        free = list(filter(self._is_free, farm.machines))
        if free and self._happens_every(POWER_FAILS_EVERY):
            for machine in free:
                machine.effect = effects.Effect("off", machine.computer, machine.queues, 0, now)
            names = [machine.name for machine in free]
            self.breakdowns.append(Breakdown("power cut", 0, names, now, now, 7 * DAY))
            return
        for machine in free:
            if self._happens_every(OWNER_ACTS_EVERY):
                self._plans[machine.name] = (now, year_owner.plan(farm, machine, config))
            elif self._happens_every(BREAKS_EVERY):
                effect = effects.draw(chance, machine.computer, now, most_left=0.6, ramps=RAMPS)
                # No page can show a loss sooner than some tasks would have come back.
                lasts = chance.uniform(7, 30) * DAY + 10 * max(map(machine.pace, effect.queues))
                machine.effect = effect
                self.breakdowns.append(
                    Breakdown(
                        effect.way, effect.left, [machine.name], now, now + effect.ramp, lasts
                    )
                )


def live(seed: int) -> tuple[list[Breakdown], int, int, float]:
    year = Year(seed)
    year.live()
    for time, message in year.in_vain:
        print(f"{seed}, day {(time - START) / DAY:.0f}, in vain: {message.title}", file=sys.stderr)
    for missed in (breakdown for breakdown in year.breakdowns if not breakdown.told):
        what = f"{missed.machines}, {missed.way}, {missed.left:.0%} left"
        print(f"{seed}, day {(missed.began - START) / DAY:.0f}, missed: {what}", file=sys.stderr)
    length = (year.farm.now - START - LEARNING) / (365 * DAY)
    return year.breakdowns, len(year.in_vain), year.of_projects, length


def run() -> None:
    with ProcessPoolExecutor() as pool:
        years = list(pool.map(live, SEEDS))
    breakdowns = [breakdown for found, *_ in years for breakdown in found]
    heavy = [breakdown for breakdown in breakdowns if breakdown.left <= 0.5]

    def row(what: str, these: list[Breakdown]) -> list[object]:
        delays = [(b.told - b.began) / DAY for b in these if b.told]
        share, delay = len(delays) / len(these), statistics.median(delays or [0])
        return [what, len(these), f"{share:.0%}", f"{delay:.1f} days"]

    groups = {way: [b for b in heavy if b.way == way] for way in sorted({b.way for b in heavy})}
    groups["All losses of half or more"] = heavy
    groups["Smaller losses"] = [breakdown for breakdown in breakdowns if breakdown.left > 0.5]
    print_table(
        ["Loss", "Cases", "Told", "Median delay"],
        [row(what, these) for what, these in groups.items() if these],
    )
    in_vain, of_projects, length = (sum(year[n] for year in years) for n in (1, 2, 3))
    machine_years = len(MACHINES) * length
    print_table(
        [f"In {machine_years:.0f} machine-years", "Messages", "In a machine-year"],
        [
            [what, number, f"{number / machine_years:.2f}"]
            for what, number in (("False", in_vain), ("Of a project's own trouble", of_projects))
        ],
    )
