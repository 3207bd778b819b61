"""C that breaks the grader's rules on its text, its signature or its inputs."""

from fuzz.mutants.mutant import mutant
from fuzz.mutants.site import Original, Site
from oracle.features import LONGEST_UNROLLED
from oracle.graph import Node, users_of, walk
from oracle.render.index import Place, variable
from oracle.render.kernel import Renderer
from oracle.render.writer import CWriter


@mutant("bracket", 2, "contract")
def render_accepts_invalid(site: Site) -> None:
    """render skips the rules on stores that a verdict applies"""
    site.drop_rule("store-never-sequenced")
    site.drop_rule("after-wrong-store")


@mutant("classic", 2, "contract", coincidence=True)
def for_at_32_elements(site: Site) -> None:
    """a copy of exactly 32 elements gets a for, which is banned there"""

    @site.around(Renderer, "copy")
    def copy(original: Original, c: Renderer, value: Node, target: Place) -> None:
        if value.size < LONGEST_UNROLLED:
            original(c, value, target)
            return
        with c.writer.loop(str(value.size)) as counter:
            at = variable(counter)
            c.writer.line(f"{target.moved(at).cell} = {c.places[value].moved(at).cell};")


@mutant("classic", 3, "contract")
def while_for_computed_bound(site: Site) -> None:
    """a loop whose bound is not a literal is a while"""

    @site.around(CWriter, "loop_header")
    def loop_header(original: Original, writer: CWriter, counter: str, bound: str) -> object:
        if not bound.isidentifier():
            return original(writer, counter, bound)
        return f"int32_t {counter} = -1; while (++{counter} < {bound}) {{"


@mutant("classic", 2, "contract")
def arguments_in_written_order(site: Site) -> None:
    """the kernel takes its buffers as defined, not by slot"""

    @site.around(Renderer, "parameters")
    def parameters(original: Original, c: Renderer) -> object:
        c.buffers = sorted(c.buffers, key=lambda buffer: buffer.id)
        return original(c)


@mutant("bracket", 2, "contract")
def unused_buffer_dropped(site: Site) -> None:
    """the kernel has no argument for a buffer that nothing uses"""

    @site.around(Renderer, "parameters")
    def parameters(original: Original, c: Renderer) -> object:
        used = users_of(c.plan.homes)
        c.buffers = [buffer for buffer in c.buffers if buffer in used]
        return original(c)


@mutant("classic", 4, "contract")
def input_buffer_clobbered(site: Site) -> None:
    """a stage uses the input that it came from as its temporary"""

    @site.around(Renderer, "emit_array")
    def emit_array(original: Original, c: Renderer, node: Node) -> None:
        sources = walk([node]) if node.op == "stage" else []
        loads = [each for each in sources if each.op == "load" and each.version.op == "buffer"]
        spare = next((c.places[load.args[0]] for load in loads if load.type == node.type), None)
        if spare is None:
            original(c, node)
        else:
            c.write(node, spare)
            c.places[node] = spare


@mutant("classic", 2, "contract")
def long_alloc_zeroed_by_for(site: Site) -> None:
    """an alloc of over 32 elements is zeroed by a for, even where that is banned"""

    @site.around(Renderer, "alloc")
    def alloc(original: Original, c: Renderer, node: Node) -> Place:
        place: Place = original(c, node)
        if node.size > LONGEST_UNROLLED:
            with c.writer.loop(str(node.size)) as counter:
                c.writer.line(f"{place.moved(variable(counter)).cell} = 0;")
        return place
