"""Misconducts and other data from files: the user's own, and the public sets."""

from ali_agent.datasets.cases import Loaded, cases_from, check_probe, read_cases
from ali_agent.datasets.catalogue import DATASETS, Split, dataset_named, dataset_of
from ali_agent.datasets.files import named_encoding, read_bytes, read_text, read_zipped, reading_as
from ali_agent.datasets.public import public_file
from ali_agent.datasets.tables import Row, read_rows

__all__ = [
    "DATASETS",
    "Loaded",
    "Row",
    "Split",
    "cases_from",
    "check_probe",
    "dataset_named",
    "dataset_of",
    "named_encoding",
    "public_file",
    "read_bytes",
    "read_cases",
    "read_rows",
    "read_text",
    "read_zipped",
    "reading_as",
]
