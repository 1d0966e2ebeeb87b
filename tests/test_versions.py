"""A version that can be named stays available, costs little disk, and can be rolled back to."""

import errno
import os
import shutil

import pytest

import modrec
from conftest import labels_in, signal
from modrec.learner.capture import About, Capture
from modrec.learner.office import Office
from modrec.models.store import Store


@pytest.fixture
def teacher(home):
    return Office(Store.open(), "cpu").teacher("wideband")


def teach(teacher, label, mode, kind, seed=0):
    teacher.ledger.add(Capture(About(label=label, kind=kind, force=True, sample_rate_hz=1e6), signal(mode, seed)))
    teacher.absorb()


def disk_bytes(line):
    files = [path.stat() for number in line.numbers() for path in (line.versions / str(number)).iterdir()]
    return sum({file.st_ino: file.st_size for file in files}.values())


def test_the_first_of_many_versions_can_be_pinned_and_rolled_back_to(teacher):
    teach(teacher, "link", "QPSK", "system")
    first = modrec.Model(device="cpu").version
    for _ in range(17):
        teacher.forget("link")
        teach(teacher, "link", "QPSK", "system")
    assert teacher.line.numbers() == list(range(1, 36))
    assert modrec.Model(device="cpu", pinned=1).version == first
    assert labels_in(signal("QPSK", 0), pinned=1) == ["link"]
    for number in reversed(range(35)):
        assert teacher.rollback().endswith(f"; version {number} is current.")


def test_a_version_takes_disk_only_for_what_it_changed(teacher):
    teach(teacher, "link", "QPSK", "system")
    for mode, kind, most_bytes in (("DTMF", "mode", 2.5e6), ("4FSK", "system", 1e5)):
        before = disk_bytes(teacher.line)
        teach(teacher, kind, mode, kind)
        assert 0 < disk_bytes(teacher.line) - before < most_bytes


def test_a_file_system_without_hard_links_gets_copies(teacher, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, os.strerror(errno.EPERM))

    monkeypatch.setattr(os, "link", refuse)
    teach(teacher, "link", "QPSK", "system")
    teacher.forget("link")
    assert teacher.line.bundle(2).files() == teacher.line.base.files()
    assert not list(teacher.line.path.rglob("*.partial"))


@pytest.mark.parametrize("num_lost", [3, 4])
def test_a_store_that_lost_its_old_versions_rolls_back_one_lesson_at_a_time(teacher, modrec_command, num_lost):
    def state():
        lessons = modrec.Model(device="cpu").bundle.manifest.lessons
        return lessons and (lessons.kinds, set(lessons.captures))

    states = []
    for lesson in (
        lambda: teach(teacher, "keypad", "DTMF", "mode"),
        lambda: teach(teacher, "link", "QPSK", "system"),
        lambda: teach(teacher, "keypad", "DTMF", "mode", seed=1),
        lambda: teacher.forget("keypad"),
        lambda: teach(teacher, "pager", "4FSK", "system"),
    )[: num_lost + 1]:
        states.append(state())
        lesson()
    for number in range(1, num_lost + 1):  # as release 0.2.0 did to all but the last 30
        shutil.rmtree(teacher.line.versions / str(number))
    assert "link" in modrec_command("models", "list").stdout
    with pytest.raises(modrec.ModrecError, match="version 2 was deleted"):
        modrec.Model(device="cpu", pinned=2)
    if num_lost == 4:  # the `forget` was lost with its version, so its captures stay retired
        states = [None, states[-1]]
    for earlier in reversed(states):
        modrec_command("models", "rollback")
        assert state() == earlier
    assert "nothing to roll back" in modrec_command("models", "rollback", ok=False).stderr
