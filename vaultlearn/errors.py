"""Problems that the user can fix. Each names its cause and its remedy."""

FULL_DISK_FIX = "Free some space, then run the command again: it finishes what was started."


class VaultlearnError(Exception):
    """Shown as two lines, the problem and the fix, with exit status 1."""

    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(problem, fix)
        self.problem = problem
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.problem}\n{self.fix}"


class NewerFormatError(VaultlearnError):
    """A store was written by a later release."""

    def __init__(self, store: str, found: int, supported: int) -> None:
        super().__init__(
            f"{store} is in format {found}, and this vaultlearn reads up to format {supported}.",
            "Upgrade vaultlearn. Nothing was changed.",
        )


class EditedMeanwhileError(VaultlearnError):
    """A file changed between our read and our write."""

    def __init__(self, path: str) -> None:
        super().__init__(f"{path} changed while vaultlearn was working.", "Your edit was kept. Run the command again.")
