import os

import pytest

from tts_service.engines.protocol import WorkItem
from tts_service.scheduler.cores import available_cores
from tts_service.scheduler.costs import PassCost, VoiceCosts


def test_the_fixed_part_and_the_part_per_unit_are_told_apart():
    cost = PassCost()
    for size in (10, 40, 20):
        cost.add(size, 0.008 + 0.001 * size)
    assert (cost.fixed, cost.per_unit) == pytest.approx((0.008, 0.001))


def test_costs_follow_a_machine_that_slows_down():
    cost = PassCost()
    for seconds in [0.02] * 100 + [0.04] * 200:
        cost.add(64, seconds)
    assert cost.seconds(64) == pytest.approx(0.04, rel=0.01)


def test_one_stall_barely_moves_the_cost():
    costs = VoiceCosts(max_batch=1)
    for seconds in [0.05] * 100 + [30.0]:
        costs.record([WorkItem("chunk", 64)], seconds)
    assert costs.pass_seconds("chunk", 64) < 0.06


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 8),
        ({"proc/self/cgroup": "0::/", "sys/fs/cgroup/cpu.max": "max 100000"}, 8),
        ({"proc/self/cgroup": "0::/", "sys/fs/cgroup/cpu.max": "250000 100000"}, 2),
        ({"proc/self/cgroup": "0::/", "sys/fs/cgroup/cpu.max": "50000 100000"}, 1),
        ({"proc/self/cgroup": "0::/pod/app", "sys/fs/cgroup/pod/cpu.max": "300000 100000"}, 3),
        (
            {
                "proc/self/cgroup": "5:memory:/x\n4:cpu,cpuacct:/docker/x",
                "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "400000\n",
                "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000\n",
            },
            4,
        ),
    ],
)
def test_the_default_slots_follow_affinity_and_quota(tmp_path, monkeypatch, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert available_cores(tmp_path) == cores
