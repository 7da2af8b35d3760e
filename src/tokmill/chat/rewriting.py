"""Rewrites a template's syntax tree, so that whatever can take time, take memory or move text calls `operations`."""

from collections.abc import Callable
from typing import Any

from jinja2 import nodes
from jinja2.ext import Extension
from jinja2.parser import Parser
from jinja2.visitor import NodeTransformer

from tokmill.chat import operations
from tokmill.chat.markers import Markers
from tokmill.errors import ChatError

# The output of these goes to a string, not straight to the result.
_BUFFERED = (nodes.Macro, nodes.CallBlock, nodes.FilterBlock, nodes.AssignBlock)
_OPERATORS = {nodes.Mul: operations.multiply, nodes.Pow: operations.power, nodes.Mod: operations.modulo}


def hook_name(hook: Callable[..., Any]) -> str:
    """Hooks are filters, which Jinja calls directly. No template can spell a name with a space."""
    return f"tokmill {hook.__name__}"


def _call(hook: Callable[..., Any], first: nodes.Node, *others: nodes.Node) -> nodes.Filter:
    return nodes.Filter(first, hook_name(hook), list(others), [], None, None, lineno=first.lineno)


def _statement(hook: Callable[..., Any], argument: nodes.Node | None = None) -> nodes.ExprStmt:
    return nodes.ExprStmt(_call(hook, argument or nodes.Const(None, lineno=1)), lineno=1)


class GenerationTag(Extension):
    """`{% generation %}` encloses what the assistant says. No tag of Jinja's own makes an empty `OverlayScope`."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        return nodes.OverlayScope(nodes.Const(None), body, lineno=line)


class Rewriter(NodeTransformer):
    """Afterwards, `literals` names the attributes that the environment must have."""

    def __init__(self, markers: Markers) -> None:
        self.literals: dict[str, str] = {}
        self.hides_generation = False  # some generation block's place in the result is unknown
        self._markers = markers
        self._buffers = self._loops = 0

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> Any:
        buffered = isinstance(node, _BUFFERED) or getattr(node, "recursive", False)
        self._buffers += buffered
        node = super().generic_visit(node)
        self._buffers -= buffered
        if type(node) in _OPERATORS:
            assert isinstance(node, nodes.BinExpr)
            return _call(_OPERATORS[type(node)], node.left, node.right)
        if isinstance(node, nodes.List | nodes.Dict) or (isinstance(node, nodes.Tuple) and node.ctx == "load"):
            return _call(operations.built, node)
        return node

    def _literal(self, node: nodes.Node, value: Any) -> nodes.Node:
        if not isinstance(value, str) or not self._markers.may_touch(value):
            return node
        name = f"literal_{len(self.literals)}"
        self.literals[name] = value
        return nodes.EnvironmentAttribute(name, lineno=node.lineno)

    def visit_Const(self, node: nodes.Const) -> nodes.Node:
        return self._literal(node, node.value)

    def visit_TemplateData(self, node: nodes.TemplateData) -> nodes.Node:
        return self._literal(node, node.data)

    def visit_Name(self, node: nodes.Name) -> nodes.Node:
        collects_arguments = node.ctx == "load" and node.name in ("varargs", "kwargs")
        return _call(operations.built, node) if collects_arguments else node

    def visit_Output(self, node: nodes.Output) -> nodes.Node:
        self.generic_visit(node)
        is_text = nodes.TemplateData | nodes.EnvironmentAttribute | nodes.Const
        node.nodes = [part if isinstance(part, is_text) else _call(operations.text, part) for part in node.nodes]
        return node

    def visit_Add(self, node: nodes.Expr) -> nodes.Node:
        terms = []
        while isinstance(node, nodes.Add):
            terms.append(node.right)
            node = node.left
        return _call(operations.add, *map(self.visit, [node, *reversed(terms)]))

    def visit_Concat(self, node: nodes.Concat) -> nodes.Node:
        return _call(operations.tilde, *map(self.visit, node.nodes))

    def visit_Getitem(self, node: nodes.Getitem) -> nodes.Node:
        self.generic_visit(node)
        if not isinstance(node.arg, nodes.Slice):
            return node
        bounds = node.arg.start, node.arg.stop, node.arg.step
        return _call(operations.cut, node.node, *(bound or nodes.Const(None) for bound in bounds))

    def visit_Compare(self, node: nodes.Compare) -> nodes.Node:
        is_quick = all(isinstance(operand.expr, nodes.Const | nodes.List) for operand in node.ops)
        self.generic_visit(node)
        return node if is_quick else _call(operations.step, node)

    def visit_Test(self, node: nodes.Test) -> nodes.Node:
        self.generic_visit(node)
        return node if node.name in ("defined", "none", "string") else _call(operations.step, node)

    def visit_For(self, node: nodes.For) -> list[nodes.Node]:
        is_outermost = not (self._loops or self._buffers or node.recursive)
        self._loops += 1
        self.generic_visit(node)
        self._loops -= 1
        if node.test is not None:
            node.test = _call(operations.step, node.test)
        if not is_outermost or not isinstance(node.target, nodes.Name):
            node.body.insert(0, _statement(operations.step))
            return [node]
        node.body.insert(0, _statement(operations.note_item, nodes.Name(node.target.name, "load", lineno=node.lineno)))
        return [node, _statement(operations.note_item)]

    def visit_OverlayScope(self, node: nodes.OverlayScope) -> nodes.Node:
        self.generic_visit(node)
        self.hides_generation |= self._buffers > 0
        body = [_statement(operations.note_generation), *node.body, _statement(operations.note_generation)]
        return nodes.Scope(body, lineno=node.lineno)

    def visit_ScopedEvalContextModifier(self, node: nodes.Node) -> nodes.Node:
        raise ChatError(f"Line {node.lineno} of the chat template uses autoescape, which is for HTML. Take it out.")

    def visit_Block(self, node: nodes.Node) -> nodes.Node:
        raise ChatError(f"Line {node.lineno} of the chat template has a block, but nothing extends it. Take it out.")
