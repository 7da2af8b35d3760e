"""A conversation as a chat model reads it.

`conversation` makes plain data of the call. `template` renders it, in a `sandbox` whose every operation
(`rewriting`, `operations`) is charged to a `budget` and keeps track of the characters that the template wrote itself
(`tracing`). Only those can be `markers`. `turns` finds what the assistant says, and `result` gives the ids and labels.
"""

from tokmill.chat.result import Chat, chat

__all__ = ["Chat", "chat"]
