"""A chat template, compiled for one tokenizer."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import accumulate, pairwise
from typing import Any

from jinja2 import TemplateSyntaxError, nodes

from tokmill.chat.conversation import Conversation, Message
from tokmill.chat.markers import Markers
from tokmill.chat.operations import RUN, Run, concatenate
from tokmill.chat.rewriting import Rewriter
from tokmill.chat.sandbox import GLOBALS, Refusal, Sandbox
from tokmill.chat.tracing import completed, own
from tokmill.errors import ChatError, LimitError, TokmillError
from tokmill.printing import printable
from tokmill.spec import Spec

MAX_TEMPLATE_LENGTH = 200_000  # the longest published ones have about a tenth of it
_MAX_QUOTED = 300

Range = tuple[int, int]


class Rendering:
    """A traced text, and where the template's loops and generation blocks stood in it."""

    __slots__ = ("_run", "text")

    def __init__(self, text: str, run: Run) -> None:
        self.text, self._run = text, run

    def _offsets(self) -> list[int]:
        return list(accumulate(map(len, self._run.pieces), initial=0))

    def generated(self) -> list[Range]:
        offsets = self._offsets()
        bounds = [offsets[count] for count in self._run.generated]
        return list(zip(bounds[::2], bounds[1::2], strict=False))

    def turns(self) -> dict[int, list[Range]]:
        """What was written, other than white space, while a loop was at each item. The keys are the items' `id`."""
        offsets = self._offsets()
        turns: dict[int, list[Range]] = {}
        for (item, first), (_, last) in pairwise(self._run.events):
            if self.text[offsets[first] : offsets[last]].strip():
                turns.setdefault(id(item), []).append((offsets[first], offsets[last]))
        return turns


class Template:
    """`roles` gives the tokens that the template knows as `bos_token` and the like."""

    def __init__(self, source: str, spec: Spec, roles: Mapping[str, str]) -> None:
        if len(source) > MAX_TEMPLATE_LENGTH:
            raise LimitError(
                f"The chat template has {len(source):,} characters, and the limit is {MAX_TEMPLATE_LENGTH:,}. "
                "Pass long text as a variable."
            )
        self.source, self.roles = source, roles
        sandbox = Sandbox()
        with _reported("cannot be read"):
            tree = sandbox.parse(source)
            self.literals = _literals(tree)
            self.markers = Markers(spec, self.literals)
            rewriter = Rewriter(self.markers)
            tree = rewriter.visit(tree).set_environment(sandbox)
            sandbox.extend(**{name: own(literal) for name, literal in rewriter.literals.items()})
            self._compiled = sandbox.from_string(tree)
        self.hides_generation = rewriter.hides_generation
        self._assembles = self.markers.begun_by(rewriter.literals.values())
        self._words = frozenset(literal.lower() for literal in self.literals)
        self._globals = GLOBALS | {f"{role}_token": own(token) for role, token in roles.items()}

    def render(self, conversation: Conversation, messages: list[Message], add_generation_prompt: bool) -> Rendering:
        """Renders `messages` with the conversation's tools and variables."""
        variables = {**self._globals, "messages": messages, "add_generation_prompt": add_generation_prompt}
        for name, value in conversation.variables.items():
            if name.endswith("_token") and type(value) is str and value in self.markers.ids:
                value = own(value)
            variables[name] = value
        run = Run(conversation.size, len(messages), self.markers)
        previous = RUN.set(run)
        try:
            run.pieces += self._compiled.root_render_func(self._compiled.new_context(variables, shared=True))
            text = concatenate(run.pieces)
        except Exception:
            with _reported("fails on this conversation"):
                raise
        finally:
            RUN.reset(previous)
        if self._assembles:
            text = completed(text, self.markers, self._words | {message["role"].lower() for message in messages})
        return Rendering(text, run)


def _literals(tree: nodes.Template) -> set[str]:
    literals: set[Any] = {node.data for node in tree.find_all(nodes.TemplateData)}
    return literals | {node.value for node in tree.find_all(nodes.Const) if isinstance(node.value, str)}


@contextmanager
def _reported(failure: str) -> Iterator[None]:
    """A template can make Python raise anything."""
    try:
        yield
    except TokmillError:
        raise
    except Refusal as error:
        raise ChatError(f"The chat template refuses this conversation: {_quoted(error)}") from None
    except TemplateSyntaxError as error:
        raise ChatError(f"The chat template {failure} at line {error.lineno}: {_quoted(error.message)}") from None
    except (RecursionError, MemoryError):
        raise LimitError("The chat template nests or recurses too deeply. Pass another as template=.") from None
    except Exception as error:
        raise ChatError(
            f"The chat template {failure} ({type(error).__name__}: {_quoted(error)}). "
            "Check that it gets the fields, tools and variables that it expects."
        ) from error


def _quoted(message: object) -> str:
    """One line, with nothing in it that a terminal would act on."""
    return printable(" ".join(str(message)[:_MAX_QUOTED].split()))
