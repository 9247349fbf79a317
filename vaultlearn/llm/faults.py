"""The ways in which a call to a model goes wrong, by what can be done about each."""


class BusyError(Exception):
    """A rate limit, a time-out or an outage: worth waiting for."""

    def __init__(self, problem: str, retry_after: float = 0.0) -> None:
        super().__init__(problem)
        self.retry_after = retry_after


class BadReplyError(Exception):
    """A refusal, or a reply that can't be read: worth asking again."""


class TooLongError(BadReplyError):
    """The request or its reply didn't fit the model: worth asking in halves."""
