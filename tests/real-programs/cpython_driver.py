"""cpython_driver.py INPUT: runs one module of CPython's tests, and prints how each test ends.

The first word of INPUT is the module, and the others are tests to leave out. A test is announced
as `began ID` and reported as `ended ID RESULT`, and the last line is `finished`. The reasons for
failures go to standard error.
"""

import importlib
import os
import sys
import unittest
from collections.abc import Iterator


def say(line: str) -> None:
    # A test may have replaced sys.stdout, or left a line unfinished.
    os.write(1, f"\n{line}\n".encode())


def tests_in(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for member in suite:
        if isinstance(member, unittest.TestSuite):
            yield from tests_in(member)
        else:
            yield member


def run(test: unittest.TestCase) -> str:
    result = unittest.TestResult()
    # Only a suite sets up the test's class and module.
    unittest.TestSuite([test]).run(result)
    for _, reason in result.errors + result.failures + result.skipped:
        os.write(2, f"{test.id()}: {reason}\n".encode(errors="replace"))
    if result.errors:
        return "error"
    if not result.wasSuccessful():
        return "failed"
    return "skipped" if result.skipped else "ok"


def main() -> None:
    with open(sys.argv[1], encoding="utf-8") as file:
        module, *left_out = file.read().split()

    # No test may use the Internet. A network namespace does not confine VSOCK, which leads to the
    # host of a virtual machine; without this name, its tests are skipped.
    vars(importlib.import_module("test.support"))["use_resources"] = []
    vars(importlib.import_module("socket")).pop("IOCTL_VM_SOCKETS_GET_LOCAL_CID", None)

    tests = importlib.import_module(f"test.test_{module}")
    for test in tests_in(unittest.defaultTestLoader.loadTestsFromModule(tests)):
        if test.id() not in left_out:
            say(f"began {test.id()}")
            say(f"ended {test.id()} {run(test)}")
    say("finished")


if __name__ == "__main__":
    main()
