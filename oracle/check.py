"""From a program to its typed graph, or to the first rule that it breaks."""

from pathlib import Path

from oracle import limits
from oracle.builder import Builder
from oracle.checks.data import initial_contents
from oracle.diagnostics import Invalid
from oracle.dialect import Dialect
from oracle.graph import Graph, Node, slot_of
from oracle.literals import Literal, literal
from oracle.placement import homes_of
from oracle.program import Operand, Program, Statement
from oracle.schedule import schedule


class Checker:
    """Takes statements one at a time. After an Invalid it still holds those that came before."""

    def __init__(self, dialect: Dialect, folder: Path | None = None) -> None:
        self.builder = Builder(dialect)
        self.folder = folder
        self.statements: list[Statement] = []
        self.names: dict[str, Node] = {}
        self.contents: dict[int, bytes] = {}
        self._gradient_nodes = 0

    def add(self, statement: Statement) -> Node:
        self.builder.line = statement.line or len(self.statements) + 1
        try:
            node = self._build(statement)
        except Invalid as error:
            raise error.at(self.builder.line) from None
        node.name = node.name or statement.name
        self.names[statement.name] = node
        self.statements.append(statement)
        return node

    def graph(self) -> Graph:
        """The statements so far, without the rules about the program as a whole."""
        builder = self.builder
        return Graph(builder.dialect, tuple(self.statements), builder.nodes, self.names, self.contents)

    def resolve(self, operand: Operand) -> Node:
        if isinstance(operand, Literal):
            return self.builder.literal(operand)
        if operand not in self.names:
            raise Invalid("undefined-name", f"%{operand} is not defined above this line")
        return self.names[operand]

    def _build(self, statement: Statement) -> Node:
        if statement.name in self.names:
            raise Invalid("redefined-name", f"%{statement.name} is already defined")
        if statement.op == "const":
            return self.builder.literal(_constant(statement))
        args = [self.resolve(operand) for operand in statement.operands]
        if statement.op == "alias":
            return args[0]
        known = len(self.builder.nodes)
        node = self.builder.add("stack" if statement.op == "list" else statement.op, args, statement.attrs)
        if statement.op == "gradient":
            self._gradient_nodes += len(self.builder.nodes) - known
            limits.GRADIENT_NODES.enforce(self._gradient_nodes - 10 * len(self.statements))
        if statement.op == "buffer":
            contents = initial_contents(statement.attrs, self.folder)
            if contents is not None:
                self.contents[slot_of(node)] = contents
        return node


def _constant(statement: Statement) -> Literal:
    if len(statement.operands) != 1:
        raise Invalid("operand-count", f"const takes 1 operand, not {len(statement.operands)}")
    value, dtype = statement.operands[0], statement.attrs.dtype
    if not isinstance(value, Literal):
        raise Invalid("bad-literal", "const takes a literal, not a name")
    if value.dtype == "f32" and dtype not in (None, "f32"):
        raise Invalid("dtype-mismatch", f"the f32 literal {value} cannot be a const of {dtype}")
    return value if dtype is None else literal(dtype, value.value)


def build(program: Program, dialect: Dialect, folder: Path | None = None) -> Graph:
    """The graph, checked statement by statement only."""
    limits.STATEMENTS.enforce(len(program))
    checker = Checker(dialect, folder)
    for statement in program:
        checker.add(statement)
    return checker.graph()


def check(program: Program, dialect: Dialect, folder: Path | None = None) -> Graph:
    """The graph of a program that passes every static rule. Raises Invalid or Refused."""
    graph = build(program, dialect, folder)
    for name, rule in dialect.graph_rules.items():
        breach = rule(graph.nodes)
        if breach is not None:
            raise Invalid(name, breach[1], breach[0].line)
    check_cycles(graph)
    for name, placed_rule in dialect.placed_rules.items() if graph.has_axes else ():
        if (breach := placed_rule(homes_of(graph))) is not None:
            raise Invalid(name, breach[1], breach[0].line)
    vectors = [node for node in graph.nodes if node.shape]
    limits.ELEMENTS.enforce(max((node.size for node in vectors), default=0))
    # The other ops may only look at their operands' elements, and are counted as they run.
    limits.LIVE_ELEMENTS.enforce(sum(n.size for n in vectors if n.primitive or n.op in ("buffer", "alloc")))
    return graph


def check_cycles(graph: Graph) -> None:
    """Schedule all live nodes together, which fails if any block has a cycle."""
    if any(node.writes for node in graph.nodes):
        homes = homes_of(graph)
        schedule([node for node in homes if not node.open], homes)


def read(data: bytes, dialect: Dialect, folder: Path | None = None) -> Graph:
    """A file's graph, as `render` and `simplify` see it: without the rules for test files."""
    limits.FILE_BYTES.enforce(len(data))
    return check(dialect.parse(dialect.decode(data)), dialect, folder)
