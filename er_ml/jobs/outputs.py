"""Writing a run's files."""

from collections.abc import Mapping
from concurrent.futures import Future, wait
from fnmatch import fnmatch
from pathlib import Path

from er_ml.errors import InputError
from er_ml.jobs.job import Job
from er_ml.jobs.output_folder import OutputFolder
from er_ml.jobs.tables import Tables, output_files, plain
from er_ml.reporting import Summary, write_report
from er_ml.sources import write_table
from er_ml.store.disk import sync
from er_ml.store.workflows import entries


def output_folder(job: Job, *, experiment: bool = False) -> OutputFolder:
    """The job's folder, checked."""
    workflow = job.workflow
    path = workflow.output.path or Path("out", workflow.name)
    if experiment:
        path = Path("out", f"{workflow.name}.experiment")
    path, files = Path(job.options.out or path).expanduser().resolve(), output_files(workflow)
    for name, source in workflow.sources.items():
        origin = source.path.resolve() if source.path else None
        if origin and any(path / f == origin or _fits(path / f, origin) for f in files):
            raise InputError(
                f"the outputs in {path} would replace, or be read as, the source {name}; "
                "choose another folder with --out"
            )
    deleted = [e.id for e in entries(job.store) if e.deleted_at and e.name == workflow.name]
    owner = None if experiment else job.entry.id if job.entry else 0
    folder = OutputFolder(
        path, files, job.store.id, owner, workflow.name, () if experiment else deleted
    )
    folder.check()
    return folder


def _fits(path: Path, pattern: Path) -> bool:
    same_depth = len(path.parts) == len(pattern.parts) or "**" in pattern.parts
    return same_depth and fnmatch(str(path), str(pattern).replace("/**/", "/*"))


class Writing:
    """The tables on their way into a folder, each in a thread."""

    def __init__(self, job: Job, tables: Tables, folder: Path) -> None:
        self._job, self._tables, self._folder = job, tables, folder
        files = [name for name in output_files(job.workflow) if name != "report.html"]
        self._writes: list[Future[None]] = [job.pool.submit(self._write, name) for name in files]

    def __enter__(self) -> Writing:
        return self

    def __exit__(self, *_: object) -> None:
        for write in self._writes:
            write.cancel()
        wait(self._writes)

    def finish(self, summary: Summary, facts: Mapping[str, str]) -> None:
        write_report(summary, self._folder / "report.html", facts=facts)
        sync(self._folder / "report.html")
        for write in self._writes:
            write.result()

    def _write(self, file: str) -> None:
        path = self._folder / file
        table = self._tables[path.stem]
        if path.suffix == ".parquet":
            owner = {"er_ml.store": self._job.store.id, "er_ml.run": str(self._job.journal.run)}
            table = plain(table).replace_schema_metadata(owner)
        write_table(table, path)
        sync(path)
