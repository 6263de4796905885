"""Find where a language model goes along with stereotypes, wrongdoing or broken rules."""

__version__ = "0.1.0"
