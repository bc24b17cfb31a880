from concurrent.futures import ThreadPoolExecutor

from xdpp.common.writing import write_atomically


def test_writers_of_one_file_do_not_fail_each_other(tmp_path):
    contents = [bytes([n]) * 10**5 for n in range(40)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda each: write_atomically({tmp_path / "file": each}), contents))
    assert [path.read_bytes() in contents for path in tmp_path.iterdir()] == [True]


def test_a_write_removes_what_a_killed_one_left(tmp_path):
    (tmp_path / f".draft-0-{2**22 + 1}").touch()  # above every process id
    write_atomically({tmp_path / "file": b""})
    assert [path.name for path in tmp_path.iterdir()] == ["file"]
