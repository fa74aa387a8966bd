"""Samples are as many as they should be, where they should be, and whole on real programs."""

import os

import pytest

from harness.machine import SYSTEM_CALL
from harness.paths import ROOT
from harness.shapes import MAIN, expect_path, expect_whole
from harness.stacks import LOST, TRUNCATED

DEFAULT_RATE = 997


@pytest.mark.alone
def test_shares_under_a_libc_callback(record, build):
    recording = record(build("shares.c"), 4)
    stacks = recording.stacks.without("_[i]")

    for function, share in {"sixty": 0.6, "thirty": 0.3, "ten": 0.1}.items():
        assert stacks.share(function) == pytest.approx(share, abs=0.02)
        expect_path(stacks, f"shares;{MAIN};*qsort*;...;compare;{function}")
    expect_whole(stacks, share=0.995)
    recording.expect_samples("shares", float(recording.stdout), DEFAULT_RATE)


def test_closing_line_agrees_with_the_profile(record, build):
    recording = record("sh", "-c", '"$0" 0.2 10; "$0" 0.2 5000', build("recursion.c"))

    assert recording.closing.samples == recording.stacks.total
    assert recording.closing.truncated == recording.stacks.through(TRUNCATED).total > 0
    assert recording.closing.lost == recording.stacks.through(LOST).total


def test_rate_follows_the_option(record, build):
    recording = record(build("spin.c"), 2, options=["-F", 2999])

    recording.expect_samples("spin", 2, 2999)


def test_sleeping_takes_no_samples(record):
    assert record("sleep", 0.5).stacks.total < 50


def test_kernel_frames_follow_user_frames(stacks_of, build):
    stacks = stacks_of(build("libc_calls.c", "-fno-builtin"), 0.4, "read")

    stacks.expect(
        f"libc_calls;{MAIN};call_read;*read*;{SYSTEM_CALL};...;vfs_read_[k];...", share=0.8
    )
    expect_whole(stacks)


def test_inlined_frames_are_on_unless_refused(record, build):
    host = build("plugin_host.c", "-g")
    command = [host, 0.2, 1, build("plugin.c", "-shared", "-fPIC")]

    expect_path(record(*command).stacks, "plugin_host;...;main;run_first;run_[i];plugin_run;inner")
    plain = record(*command, options=["--no-inline"]).stacks
    expect_path(plain, f"plugin_host;{MAIN};run_first;plugin_run;inner")


@pytest.mark.needs("gcc")
def test_compiler_loop_is_whole_from_a_cold_start(record):
    compile_one = f"gcc -O2 -c -D_GNU_SOURCE -I{ROOT}/daemon {ROOT}/daemon/cli/options.c"
    # A compiler cache on PATH would leave nothing to sample.
    loop = f"for i in $(seq 20); do {compile_one}; done"
    stacks = record("sh", "-c", loop, env={"PATH": os.defpath}).stacks.without("_[i]")

    expect_whole(stacks, share=0.99, samples=500)
    assert {"gcc", "cc1", "as"} <= stacks.comms
    expect_path(stacks, "cc1;*;__libc_start_main*;*;main;toplev::main", samples=300)


def test_loop_of_short_commands_is_whole_from_a_cold_start(record):
    commands = "ls -l /usr/bin; seq 20000 | sort -r; gzip -1 </bin/ls; grep -c a.b /bin/bash"
    stacks = record("sh", "-c", f"for i in $(seq 60); do {commands}; done >/dev/null").stacks

    expect_whole(stacks.without("_[i]"), share=0.99, samples=500)
    assert {"ls", "sort", "gzip", "grep"} <= stacks.comms
