import time


def wait_until(get_value, is_expected=bool, timeout=120):
    """Call `get_value` until its result satisfies `is_expected`, and return that result.

    Fail with the last result after `timeout` seconds.
    """
    deadline = time.monotonic() + timeout
    while not is_expected(value := get_value()):
        assert time.monotonic() < deadline, f"Timed out after {timeout} s. Last value: {value!r}"
        time.sleep(0.02)
    return value
