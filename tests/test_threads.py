import gc
import threading
import weakref

import numpy as np
import pytest

from wherediff.plumbing.runtime import in_parallel, together, use_threads


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_nested_work_keeps_its_order_and_its_threads(threads):
    lock, at_work, most = threading.Lock(), set(), []

    def leaf(number):
        with lock:
            at_work.add(number)
            most.append(len(at_work))
        threading.Event().wait(0.001)
        at_work.remove(number)
        return number

    with use_threads(threads):
        found = in_parallel(lambda tens: in_parallel(leaf, range(tens, tens + 10)), range(0, 70, 10))
    assert [number for part in found for number in part] == list(range(70))
    assert max(most) <= threads


def test_a_thread_that_has_finished_joins_the_step_that_has_not():
    caller_is_done, partners = threading.Event(), threading.Barrier(2)

    def meet(_):
        caller_is_done.wait(10)
        try:
            return partners.wait(0.05) >= 0
        except threading.BrokenBarrierError:
            partners.reset()
            return False

    with use_threads(2):
        _, met = together(caller_is_done.set, lambda: in_parallel(meet, range(40)))
    assert any(met)


@pytest.mark.parametrize("threads", [1, 3])
def test_the_first_error_is_raised_and_the_rest_is_not_started(threads):
    started = []

    def fail(number):
        started.append(number)
        raise ValueError(number)

    with use_threads(threads), pytest.raises(ValueError, match=r"^0$"):
        in_parallel(fail, range(100))
    assert len(started) <= threads


@pytest.mark.parametrize("threads", [1, 2])
def test_outputs_are_freed_without_a_collection_of_garbage(threads):
    gc.disable()
    try:
        with use_threads(threads):
            outputs = [weakref.ref(each) for each in in_parallel(np.ones, [1, 2, 3])]
        assert [each() for each in outputs] == [None] * 3
    finally:
        gc.enable()


def test_work_that_holds_a_lock_may_be_parallel_too():
    lock, done = threading.Lock(), []

    def locked(_):
        with lock:
            return len(in_parallel(threading.Event().wait, [0, 0.002, 0, 0]))

    def run():
        with use_threads(6):
            done.extend(in_parallel(lambda _: sum(in_parallel(locked, range(5))), range(30)))

    runner = threading.Thread(target=run, daemon=True)
    runner.start()
    runner.join(30)
    assert done == [20] * 30
