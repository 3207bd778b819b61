"""What the built-in compiler prints for each command but its verdict. Each imports only what it needs."""

from collections.abc import Callable

from oracle.diagnostics import Invalid
from oracle.dialects.text import from_later_week
from oracle.graph import Graph


class NothingToPrint(Exception):
    """The program is valid, and the command refuses it all the same."""


def _render(graph: Graph, lean: bool) -> str:
    from oracle.render import render

    return render(graph, lean=lean)


def _render_cuda(graph: Graph, lean: bool) -> str:
    from oracle.flatten import flatten
    from oracle.render.cuda import HostRenderer

    if not graph.dialect.placed_rules:
        raise from_later_week("render-cuda")
    try:
        return HostRenderer(flatten(graph), lean=lean).source()
    except Invalid as error:
        raise NothingToPrint(error) from None


def _simplify(graph: Graph, lean: bool) -> str:
    from oracle.simplify import NoOutput, simplify

    try:
        return graph.dialect.format(simplify(graph))
    except NoOutput as error:
        raise NothingToPrint(error) from None


TRANSLATIONS: dict[str, Callable[[Graph, bool], str]] = {
    "render": _render,
    "render-cuda": _render_cuda,
    "simplify": _simplify,
}
