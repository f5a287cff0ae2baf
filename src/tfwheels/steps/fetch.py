"""Downloads, and what is unpacked from them. Libraries load late, so a finished build is quick."""

from functools import cached_property

from tfwheels.files import human_size
from tfwheels.recipe.lock import File
from tfwheels.steps.base import Stage, Step
from tfwheels.steps.context import Context
from tfwheels.store import archives


class Fetch(Step):
    area = "downloads"
    stage = Stage.DOWNLOAD
    resumes = True

    file: File

    @property
    def filename(self) -> str:
        return self.file.filename

    @cached_property
    def key(self) -> str:
        return self.file.key

    def run(self, context: Context) -> None:
        from tfwheels.store.download import Downloader

        def progress(done: int) -> None:
            whole = f" of {human_size(size)}" if (size := self.file.size) else ""
            context.reporter.progress(done, size, human_size(done) + whole)

        Downloader(context.mirrors, context.log, progress).fetch(
            self.file, context.out / self.filename
        )


class Unpack(Step):
    area = "sources"

    archive: Fetch
    only: tuple[str, ...] = ()

    def run(self, context: Context) -> None:
        archives.unpack(context.results.path(self.archive), context.out, self.only)


class UnpackTool(Unpack):
    """Toolchains link to it, so it is kept and cleaned with them."""

    area = "tools"
