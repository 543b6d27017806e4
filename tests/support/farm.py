"""Large farms. `Farm` has 12 hosts and 4,000 listed tasks, 600 of them in progress."""

import random
from collections import deque
from itertools import cycle

from monitor.demo.story import GPU_FAULT
from monitor.demo.world import CPU_APP, GPU_APP
from monitor.model import DAY, HOUR, MINUTE, State

INTERVAL = 30 * MINUTE


class Farm:
    def __init__(self, rig, *, ended=3400, running=600):
        self.rig, self.world = rig, rig.world
        self._chance = random.Random(4)
        self.hosts = [rig.world.add_host(f"node{n}", gpu="GeForce RTX 3060") for n in range(12)]
        self._turns = cycle(self.hosts)
        for number, result in enumerate(self._send(ended)):
            self._end(result, State.ERROR if number % 200 == 0 else State.VALID)
        self._send(running)
        rig.wait(10 * MINUTE)
        rig.catch_up()

    def _send(self, number):
        """In batches of five that share a second, as a scheduler sends them."""
        results = []
        for _ in range(number // 5):
            self.rig.wait(10)
            host, app = next(self._turns), self._chance.choice([CPU_APP, GPU_APP])
            results += [self.world.send(host, app) for _ in range(5)]
        return results

    def _end(self, result, state):
        if state is State.ERROR:
            self.world.end(result, state, stderr=GPU_FAULT, exit_status=188)
            self.world.set_copies(result, State.VALID)
        else:
            self.world.end(result, state)
        result.received = min(result.received, result.sent + HOUR)

    def _in(self, state):
        return [result for result in self.world.results.values() if result.state is state]

    def _settle(self):
        """Gets the periodic reads done, so that none is due in the poll that is measured."""
        self.rig.wait(DAY)
        for host in self.hosts:
            self.world.contact(host)
        self.rig.catch_up()

    def add_pending(self, number):
        for result in self._send(number):
            self._end(result, State.PENDING)
        self.rig.wait(10 * MINUTE)
        self.rig.catch_up()

    def idle_poll(self):
        self._settle()
        self.rig.wait(INTERVAL)
        return self.rig.poll()

    def busy_poll(self):
        """100 tasks reported, 2 of them failed; 100 sent; and the oldest 100 purged."""
        self._settle()
        for result in self._in(State.VALID)[:100]:
            self.world.purge(result)
        for number, result in enumerate(self._chance.sample(self._in(State.IN_PROGRESS), 100)):
            self._end(result, State.ERROR if number < 2 else State.VALID)
            result.received = self.world.now
        self._send(100)
        self.rig.wait(INTERVAL)
        return self.rig.poll()

    def periodic_requests_in_a_day(self, interval=INTERVAL):
        """Beyond the one request that each poll makes."""
        total = 0
        for _ in range(DAY // interval):
            self.rig.wait(interval)
            for host in self.hosts:
                self.world.contact(host)
            total += self.rig.poll() - 1
        return total

    def runaway_poll(self, failures=5000):
        self._settle()
        for number in range(failures):
            self.rig.wait(number % 4 == 0)
            self._end(self.world.send(self.hosts[0], GPU_APP), State.ERROR)
        return self.rig.poll()


class Flood:
    """More tasks than the budget can list. Hosts fetch them in turn, and each fails a share."""

    def __init__(self, rig, per_poll, failure_rates, *, running_for=0, listed_for=3 * HOUR):
        self.rig, self.world = rig, rig.world
        self.rates = {
            rig.world.add_host(f"node{n}", gpu="GeForce RTX 3060").id: rate
            for n, rate in enumerate(failure_rates)
        }
        self._per_poll, self._running_for, self._listed_for = per_poll, running_for, listed_for
        self._chance = random.Random(4)
        self._running = deque()
        self._ended = []
        rig.catch_up()

    def poll(self):
        world, start = self.world, self.world.now
        batches = self._per_poll // 5
        for batch in range(1, batches + 1):
            self.rig.wait(start + batch * INTERVAL // batches - world.now)
            host = world.hosts[self._chance.choice(list(self.rates))]
            self._running += [world.send(host, GPU_APP) for _ in range(5)]
            while self._running and self._running[0].sent <= world.now - self._running_for:
                self._end(self._running.popleft())
        for result in list(world.results.values()):
            if 0 < result.received < world.now - self._listed_for:
                world.purge(result)
        return self.rig.poll()

    def _end(self, result):
        if self._chance.random() < self.rates[result.host]:
            self.world.end(result, State.ERROR, stderr=GPU_FAULT, exit_status=188)
            self.world.set_copies(result, State.VALID)
        else:
            self.world.end(result)
        self._ended.append(result)

    def _last_day(self, host_id):
        return [r for r in self._ended if r.host == host_id and r.received > self.world.now - DAY]

    def true_count(self, host_id):
        return len(self._last_day(host_id))

    def shown_count(self, host_id):
        return sum(self.rig.metric("host_tasks", window="24h", host_id=str(host_id)))

    def true_ratio(self, host_id):
        day = self._last_day(host_id)
        return sum(result.state is State.ERROR for result in day) / len(day)

    def shown_ratio(self, host_id):
        (ratio,) = self.rig.metric("host_error_ratio", window="24h", host_id=str(host_id))
        return ratio


class Backlog:
    """Half of the listed tasks are pending, and verdicts keep coming. Each host runs a few."""

    def __init__(self, rig, listed):
        self.rig, self.world = rig, rig.world
        self._chance = random.Random(4)
        self.hosts = [rig.world.add_host(f"node{n}", gpu="GeForce RTX 3060") for n in range(4)]
        self._finish(listed - 100)
        self._running = [self.world.send(host, GPU_APP) for host in self.hosts for _ in range(12)]
        self._finish(100)
        budget = rig.project.get("max_requests_per_poll")
        rig.project["max_requests_per_poll"] = listed
        rig.catch_up()
        rig.project["max_requests_per_poll"] = budget

    def _finish(self, number):
        for _ in range(number):
            state = self._chance.choice([State.VALID, State.PENDING])
            self.rig.run(self._chance.choice(self.hosts), 1, state, GPU_APP)

    def poll(self):
        pending = [r for r in self.world.results.values() if r.state is State.PENDING]
        for result in self._chance.sample(pending, len(pending) // 20):
            self.world.end(result)
        self._finish(10)
        return self.rig.poll()

    def polls_until_told(self, most=10):
        """The first host fails the 12 tasks that it holds, which lie deep in the list."""
        self.rig.wait(MINUTE)
        for result in self._running[:12]:
            self.world.end(result, State.ERROR, stderr=GPU_FAULT, exit_status=188)
            self.world.set_copies(result, State.VALID)
        self.hosts.pop(0)
        for polls in range(1, most + 1):
            self.poll()
            if any("node0 is failing" in title for title in self.rig.titles):
                return polls
        return None
