"""One module for each format, with two functions. `docs/logs.md` shows how another package adds one.

`recognises(sample)` says whether a file is in the format. `read(log)` builds each session with a `SessionBuilder`, and
counts what it passes over in `log.skipped`.
"""
