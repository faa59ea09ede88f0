"""The one error that users are meant to see."""


class InputError(ValueError):
    """Bad input or options. The message is one line: the input, the cause and the way out."""
