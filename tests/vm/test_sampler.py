"""`flamed record` on older kernels, and on a host that is ours to disturb.

Emulation drops samples, so these look at names and shapes, never at rates.
"""

import pytest

from harness.recording import STARTING_LINE
from harness.stacks import Stacks
from vm.guest import Guest

SPIN_STACK = "*;_start;...;main;outer;inner;..."
CPU_1 = "/sys/devices/system/cpu/cpu1/online"

PRELUDE = """
    spin_as() { ln -sf /opt/spin $1; taskset -c $2 ./$1 $3; }
"""


def record(guest: Guest, options: str, load: str) -> tuple[Stacks, str]:
    """Records the whole guest while a script runs. Returns the stacks and the messages."""
    guest.run(f"""
        rm -f all.folded status messages
        (
            taskset -c 0,1 /opt/flamed record -F 99 -o all.folded {options} 2>messages &
            echo $! >pid
            wait $! && echo 0 >status || echo $? >status
        ) &
    """)
    guest.wait_until(f"test -s status || grep -q '{STARTING_LINE}' messages")
    assert guest.run("test -s status", status=None).returncode, guest.output("cat messages")
    try:
        guest.run(PRELUDE + load)
    finally:
        guest.run("kill -TERM $(cat pid)", status=None)
        guest.wait_until("test -s status")
    messages = guest.output("cat messages")
    assert guest.output("cat status") == "0", messages
    print(messages)
    folded = guest.output("cat all.folded")
    return Stacks.parse(folded), messages


@pytest.fixture(scope="module")
def eventful(guest: Guest) -> tuple[Stacks, str]:
    """One recording of many events, since loading BPF is slow under emulation."""
    guest.run(f"echo 0 >{CPU_1}")
    return record(
        guest,
        "",
        f"""
        /opt/spin 1
        python3 /opt/guest_load.py 3

        echo 1 >{CPU_1}
        spin_as came_late 1 4
        echo 0 >{CPU_1}
        echo 1 >{CPU_1}
        spin_as came_back 1 5

        spin_as on_isolated 2 0.5
        spin_as on_nohz_full 3 0.5

        # CPU 1 has no task to run, and handles every packet that CPU 0 sends.
        echo 2 >/sys/class/net/lo/queues/rx-0/rps_cpus
        taskset -c 0 /opt/udp_flood 3
        echo 0 >/sys/class/net/lo/queues/rx-0/rps_cpus

        # A kernel thread, in a module that was not loaded at the start.
        modprobe pktgen
        echo add_device lo >/proc/net/pktgen/kpktgend_0
        for setting in 'count 0' 'dst 127.0.0.1'; do echo $setting >/proc/net/pktgen/lo; done
        timeout 2 sh -c 'echo start >/proc/net/pktgen/pgctrl' || test $? = 124

        /opt/bpf_loop 1.5

        mkdir lower upper work merged
        cp /opt/spin lower/on_overlay
        mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work overlay merged
        merged/on_overlay 1
        """,
    )


@pytest.fixture(scope="module")
def restricted(guest: Guest) -> tuple[Stacks, str]:
    """A recording of CPUs 2 and 3 alone, while the kernel hides its addresses."""
    guest.run("sysctl kernel.kptr_restrict=2")
    load = """
        spin_as on_isolated 2 1
        spin_as on_nohz_full 3 1
        spin_as on_ordinary 1 0.5
        taskset -c 2 /opt/udp_flood 3
    """
    try:
        return record(guest, "--cpus 2-3", load)
    finally:
        guest.run("sysctl kernel.kptr_restrict=0")


def test_native_stacks_are_whole(eventful):
    stacks, _ = eventful
    stacks.of("spin").through("inner").expect(SPIN_STACK, samples=10)


def test_python_frames_are_woven_in(eventful):
    stacks, _ = eventful
    script = "(*guest_load.py)"
    stacks.of("python3").through(f"Scorer.score {script}").expect(
        f"python3;_start;...;<module> {script};rank {script};...;Scorer.score {script};...",
        samples=10,
    )


def test_a_program_on_overlayfs_is_named(eventful):
    stacks, _ = eventful
    stacks.of("on_overlay").through("inner").expect(SPIN_STACK, samples=10)


@pytest.mark.parametrize("comm", ["came_late", "came_back"])
def test_a_cpu_that_comes_online_is_sampled(eventful, comm):
    stacks, _ = eventful
    stacks.of(comm).through("inner").expect(SPIN_STACK, samples=10)


def test_isolated_and_nohz_full_cpus_are_left_alone(eventful):
    stacks, _ = eventful
    assert "spin" in stacks.comms
    assert not stacks.comms & {"on_isolated", "on_nohz_full"}


def test_softirq_work_on_an_idle_cpu_is_shown_and_idleness_is_not(eventful):
    stacks, _ = eventful
    idle_task = stacks.where(lambda stack: stack[0].startswith("swapper"))
    assert idle_task.through("handle_softirqs_[k]|__do_softirq_[k]").total >= 10, idle_task
    assert not idle_task.matching("*;...;*safe_halt_[k]|default_idle*_[k]").total, idle_task


def test_kernel_threads_and_new_modules_are_named(eventful):
    stacks, _ = eventful
    stacks.of("kpktgend_0").through("pktgen_thread_worker_[k]").expect(
        "kpktgend_0;...;kthread_[k];pktgen_thread_worker_[k];...", share=0.8, samples=10
    )


def test_a_new_bpf_program_is_named(eventful):
    stacks, _ = eventful
    stacks.of("bpf_loop").through("bpf_prog_*_late_program_[k]").expect(
        "bpf_loop;_start;...;main;...;do_syscall_64_[k];...", share=0.8, samples=10
    )


def test_the_cpus_option_reaches_isolated_cpus_and_no_others(restricted):
    stacks, _ = restricted
    for comm in ("on_isolated", "on_nohz_full"):
        stacks.of(comm).through("inner").expect(SPIN_STACK, samples=10)
    assert "on_ordinary" not in stacks.comms


def test_hidden_kernel_addresses_give_one_frame_and_one_warning(restricted):
    stacks, messages = restricted
    stacks.of("udp_flood").through("*send;[kernel]*").expect(
        "udp_flood;_start;...;main;*send;[kernel]*", samples=10
    )
    assert not [frame for frame in stacks.frames if frame.endswith("_[k]")]
    assert len([line for line in messages.splitlines() if "kptr_restrict" in line]) == 1, messages


def test_missing_btf_is_explained(guest):
    hide = "unshare --mount sh -c 'mount -t tmpfs none /sys/kernel/btf; {}'"
    result = guest.run(hide.format("/opt/flamed record -d 1 -o none.folded"), status=1)
    assert "CONFIG_DEBUG_INFO_BTF" in result.stderr
    assert result.stderr.count("flamed: ") == 1, result.stderr
    guest.run("test ! -e none.folded")
