"""The hook that each agent framework offers before a tool runs, in one module a framework.

A test watches an agent's calls through it, and a product attaches a guard through it. Nothing here imports
the code that talks to models.
"""
