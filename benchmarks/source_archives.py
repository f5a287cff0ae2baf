"""CPU time and peak memory of unpacking a source archive, at two sizes.

The usual size is about that of TensorFlow 2.14's tree: 27,000 files and 300 MB.
"""

import io
import os
import sys
import tarfile
import tempfile
from pathlib import Path

UNPACK = """
import sys
from pathlib import Path
from tfwheels.store.archives import unpack
unpack(Path(sys.argv[1]), Path(sys.argv[2]))
"""
TEXT = (Path(__file__).read_bytes() * 20)[:11_000]

for files in (27_000, 270_000):
    with tempfile.TemporaryDirectory() as folder:
        archive = f"{folder}/source.tar.gz"
        with tarfile.open(archive, "w:gz", compresslevel=1) as tar:
            for number in range(files):
                info = tarfile.TarInfo(f"top/{number // 100}/{number}.cc")
                info.size = len(TEXT)
                tar.addfile(info, io.BytesIO(TEXT))
                tar.members.clear()
        argv = [sys.executable, "-c", UNPACK, archive, f"{folder}/out"]
        _, status, usage = os.wait4(os.posix_spawn(sys.executable, argv, os.environ), 0)
        if status:
            sys.exit("Unpacking failed.")
        seconds = usage.ru_utime + usage.ru_stime
        print(f"{files:,} files: {seconds:.1f} s of CPU, {usage.ru_maxrss / 1024:.0f} MiB")
