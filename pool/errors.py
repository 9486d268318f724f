"""The errors that the API raises, and the messages that they and the interface carry."""


class Message(str):
    """English text that remembers its template and values, so the interface can translate it.

    A value that is itself a `Message` is translated too. Any other is a name or a number.
    """

    template: str
    values: tuple[str, ...]

    def __new__(cls, template: str, *values: object) -> "Message":
        message = super().__new__(cls, template.format(*values) if values else template)
        message.template = template
        message.values = tuple(v if isinstance(v, str) else str(v) for v in values)
        return message


class PoolError(Exception):
    """A call was refused. The message names the object or key, the cause and the fix."""

    def __init__(self, template: object = "", *values: object) -> None:
        self.message = Message(str(template), *values)
        super().__init__(self.message)


class UnknownArgumentError(PoolError, TypeError):
    """The `TypeError` that Python would raise, from a call that takes its options by `**`."""


class StaleInstanceError(PoolError):
    """An `Instance` was used after its life had ended."""


class BlockedDriverError(PoolError):
    """Blender does not run a Python driver, as the file is not trusted."""


class CannotRestoreError(PoolError):
    """An aspect cannot put an object back in place, so the pool replaces the instance."""


class DamagedError(PoolError):
    """Stored data is not what its format writes."""


class NewerFormatError(PoolError):
    """Stored data comes from a later release."""


class KeptEditsWarning(UserWarning):
    """A bake has dropped something that the user edited, and says where that is kept."""

    def __init__(self, template: str, *values: object) -> None:
        self.message = Message(template, *values)
        super().__init__(self.message)
