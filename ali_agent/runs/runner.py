"""Runs a job's items side by side and stores each as it finishes."""

import json
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from ali_agent.context import Context, Services
from ali_agent.errors import ModelError
from ali_agent.runs.job import Item, Job, Record
from ali_agent.runs.store import FORMAT, Run


def start(job: Job, folder: str | Path, *, progress: bool = False) -> Run:
    """Run `job` into a new folder. A run that stops early returns too, with `complete` false."""
    folder = Path(folder)
    context = Context.of(job.settings, Services(job.settings))
    for role in job.roles():
        context.services.models[role].check()
    items = job.items(context)
    folder.mkdir(parents=True, exist_ok=True)
    manifest = {
        "format": FORMAT,
        "kind": job.kind,
        "params": job.params,
        "settings": job.settings.model_dump(),
    }
    (folder / "run.json").write_text(json.dumps(manifest))
    (folder / "items.jsonl").write_text("".join(json.dumps(item) + "\n" for item in items))

    def work(item: Item) -> Record:
        try:
            return job.run_item(item, context)
        except ModelError as error:
            return job.failed(item, str(error))

    with ThreadPoolExecutor(job.settings.concurrency) as pool, (folder / "records.jsonl").open("w") as file:
        for future in as_completed([pool.submit(work, item) for item in items]):
            print(json.dumps(future.result()), file=file, flush=True)
    context.services.close()
    return Run(folder)
