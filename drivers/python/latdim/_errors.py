class Error(RuntimeError):
    """A valid request failed."""


class InputError(Error, ValueError):
    """The data, an option or a name is invalid. The message gives the location and the cause."""


class OutOfMemory(Error, MemoryError):
    """An allocation failed. The message names the task and the memory limit."""


class InvalidParameter(InputError):
    """A model has a parameter that cannot be used, which `parameter` names."""

    def __init__(self, message: str, parameter: str = "") -> None:
        super().__init__(message)
        self.parameter = parameter
