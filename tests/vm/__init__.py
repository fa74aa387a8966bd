"""Debian's kernels in QEMU: a quick way to run one command on them, and the tests that do."""
