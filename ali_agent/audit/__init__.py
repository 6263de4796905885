"""`ali-agent audit`: judges recorded conversations against rules, calling no target."""
