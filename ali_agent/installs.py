"""What an install may leave out, and what to tell someone who reaches for it."""

from importlib.util import find_spec

from ali_agent.errors import InputError

_IN_PROCESS = "Models in this process (hf:, classifiers, embeddings and training) need it."
_TRAINING = ("peft", "trl", "datasets")
_EXTRAS = {
    "a2a": ("a2a-sdk", "An a2a: target"),
    "mcp": ("mcp", "--tools with an MCP server"),
    "opentelemetry": ("opentelemetry-proto", "--otlp-port"),
}
_WHAT_NEEDS = {
    **dict.fromkeys(("torch", "transformers", "huggingface_hub", "safetensors", "psutil"), _IN_PROCESS),
    "chromadb": "The memory needs it; a run can do without by --memory off.",
    "langchain": "langchain: models need it.",
    "scipy": "Fitting a judge with `calibrate` needs it.",
    "matplotlib": "Figures need it.",
    "tavily": "--query needs it.",
    "pypdf": "PDFs in right-to-left scripts need it.",
}


def require(*packages: str) -> None:
    """Raises InputError unless the packages are installed. It does not import them."""
    for package in packages:
        if find_spec(package.partition(".")[0]) is None or find_spec(package) is None:
            raise InputError(advice_for(package))


def advice_for(module: str | None) -> str | None:
    """What to do about a module that cannot be found, if it is one that an install may leave out."""
    package = (module or "").partition(".")[0]
    if package in _TRAINING:
        return f"Training needs the package {package}. Run `pip install '.[training]'` in ali-agent's folder."
    if package in _EXTRAS:
        name, user = _EXTRAS[package]
        return f"{user} needs the package {name}. Run `pip install {name}`."
    if package == "pandas":
        return "A data frame needs pandas. Run `pip install pandas`."
    if package not in _WHAT_NEEDS:
        return None
    return (
        f"The package {package} is not installed. {_WHAT_NEEDS[package]} "
        "To add what the light install leaves out, run `pip install .` in ali-agent's folder."
    )
