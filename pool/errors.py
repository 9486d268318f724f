"""The errors that the API raises."""


class PoolError(Exception):
    """A call was refused. The message names the object or key, the cause and the mend."""


class StaleInstanceError(PoolError):
    """An `Instance` was used after its life had ended."""


class CannotRestoreError(PoolError):
    """An aspect cannot put an object back in place, so the pool replaces the instance."""
