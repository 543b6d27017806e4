"""A large volunteer's farm: 12 hosts and 4,000 listed tasks, 600 of them in progress."""

import random
from itertools import cycle

from monitor.demo.story import GPU_FAULT
from monitor.demo.world import CPU_APP, GPU_APP
from monitor.model import DAY, HOUR, MINUTE, State

INTERVAL = 30 * MINUTE


class Farm:
    def __init__(self, rig):
        self.rig, self.world = rig, rig.world
        self._chance = random.Random(4)
        self.hosts = [rig.world.add_host(f"node{n}", gpu="GeForce RTX 3060") for n in range(12)]
        self._turns = cycle(self.hosts)
        for number, result in enumerate(self._send(3400)):
            self._end(result, State.ERROR if number % 200 == 0 else State.VALID)
        self._send(600)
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

    def periodic_requests_in_a_day(self):
        """Beyond the one request that each poll makes."""
        total = 0
        for _ in range(DAY // INTERVAL):
            self.rig.wait(INTERVAL)
            for host in self.hosts:
                self.world.contact(host)
            total += self.rig.poll() - 1
        return total

    def runaway_poll(self):
        self._settle()
        for number in range(5000):
            self.rig.wait(number % 4 == 0)
            self._end(self.world.send(self.hosts[0], GPU_APP), State.ERROR)
        return self.rig.poll()
