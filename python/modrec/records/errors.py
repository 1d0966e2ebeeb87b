"""The one exception that means "the input or a setting is wrong", as opposed to a fault of ours."""


class ModrecError(ValueError):
    """Its message is one line that names the thing and the cause, fit to show to a user."""
