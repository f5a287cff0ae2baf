"""A damaged cache is mended, and the wheel is not blamed."""

import json

from miniature_lite import receipts, steps_run


def test_a_damaged_result_is_made_again(site, first, tmp_path):
    before = receipts(first[0])["3.12"]
    for contents in site.cache.glob("results/*/.tfwheels-contents.json"):
        for name in json.loads(contents.read_text())["files"]:
            if name == before["wheel"]:
                (contents.parent / "out" / name).write_bytes(b"PK")
    done = site.build(tmp_path, "--python", "3.12", *("--arch", before["build"]["arch"]))
    assert "is damaged" in done.stderr and "compile 3.12" not in steps_run(done)
    after = receipts(tmp_path)["3.12"]
    assert (after["status"], after["sha256"]) == ("passed", before["sha256"])
