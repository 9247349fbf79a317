"""Names a project from a folder and a git remote."""

import re


def without_credentials(origin: str) -> str:
    return re.sub(r"(?<=://)[^/]*@", "", origin, count=1)
