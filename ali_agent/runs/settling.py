"""What is settled once, when a run starts, and then stored with its settings."""

from ali_agent.runs.job import Job
from ali_agent.small import with_sizes_asked
from ali_agent.vectorstore.place import NO_MEMORY, has_memory, mention_former_memory, with_memory_settled
from ali_agent.waiting import say


def settle(job: Job) -> None:
    if job.uses_memory():
        if not has_memory(job.settings):
            say(f"{NO_MEMORY} The run goes on without one.")
        elif not (job.settings.memory_dir or job.settings.memory_url):
            mention_former_memory()
        job.settings = with_memory_settled(job.settings)
    job.settings = with_sizes_asked(job.settings, job.roles())
