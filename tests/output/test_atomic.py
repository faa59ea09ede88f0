import errno
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from fuzzyseg.errors import InputError
from fuzzyseg.output.atomic import atomic_write, check_writable, stage_of, staging
from studies import contents


def test_a_failed_write_leaves_the_old_file_and_names_the_folder(tmp_path):
    (tmp_path / "a.txt").write_text("old")
    with pytest.raises(OSError) as raised, atomic_write(tmp_path / "a.txt") as partial:
        partial.write_text("ne")
        raise OSError(errno.ENOSPC, "full")
    assert (raised.value.errno, raised.value.filename) == (errno.ENOSPC, str(tmp_path))
    assert contents(tmp_path) == {"a.txt": b"old"}


def test_an_input_is_refused_even_through_a_link(tmp_path):
    (tmp_path / "a.txt").write_text("old")
    (tmp_path / "link").symlink_to("a.txt")
    with pytest.raises(InputError, match="is an input"):
        atomic_write(tmp_path / "a.txt", inputs=[tmp_path / "link"]).__enter__()


def test_what_a_killed_write_left_is_cleared_by_the_next(tmp_path):
    stage_of(tmp_path / "a.txt").mkdir()
    (stage_of(tmp_path / "a.txt") / "a.txt").write_text("half")
    with atomic_write(tmp_path / "a.txt") as partial:
        partial.write_text("new")
    assert contents(tmp_path) == {"a.txt": b"new"}


def test_writers_of_one_name_take_turns(tmp_path):
    def visit(number):
        with staging(tmp_path / "a") as stage:
            (stage / str(number)).touch()
            time.sleep(0.002)
            return [path.name for path in stage.iterdir()]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(visit, range(24))) == [[str(number)] for number in range(24)]


def test_a_folder_under_a_file_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="is a file"):
        check_writable(tmp_path / "file" / "out")
