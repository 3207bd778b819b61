"""The rule to tell a reader about, once an experiment has tied it to the failure."""

from fuzz.findings.explain.values import Culprit
from oracle.graph import Graph
from oracle.placement import sunk_loads
from oracle.primitives import MEANINGS

# By op, for one that is wrong by itself, on plain operands.
_OPS = {
    "gradient": "a gradient follows the table of derivatives, and sums shares in order of arrival",
    "matmul": "matmul sums the products along K as a left fold",
    "reduce": "reduce is a left fold from the first element, in row-major order, with no identity element",
    "pad": "pad fills the new cells with zeros, after its operand is computed",
    "permute": "axis k of a permute is axis order[k] of its operand",
    "reshape": "reshape keeps the elements in row-major order",
    "shrink": "element i of a value shrink is element i + offset of its operand",
    "expand": "expand repeats a scalar, or the axes of size 1",
    "stack": "a stack holds its operands in order",
    "index": "index counts from 0, along each axis in turn",
    "call": "a call evaluates its body afresh, with its own arguments for the params",
    "stage": "stage changes no bit",
    "assert": "assert compares every element, and holds 0.0 equal to -0.0 and NaN equal to NaN",
    "floor": "floor is its expansion, so -0.0 gives 0.0 and large values stay as they are",
    "neg": "neg a is mul a -1",
    "sub": "sub a b is add a (neg b)",
    "relu": "relu a is max a 0, so a NaN stays a NaN and -0.0 gives 0.0",
    "fdiv": "fdiv a b is mul a (recip b), and so is rounded twice",
    "exp": "exp a is exp2 (mul a 1.442695)",
    "log": "log a is mul (log2 a) 0.6931472",
    "cmpeq": "cmpeq is true if its operands are equal",
}
# For one that has no operand to make plain, and is wrong where the same question about a plain value is not.
_LEAVES = {
    "const": "a literal keeps all its bits",
    "alloc": "each alloc is storage of its own, and starts as zeros",
    "range": "a loop runs upward from 0",
}
_SUNK = "a load used only in the loop that overwrites it runs there, on every iteration"
VERSIONS = "a load gives the contents of its version, whatever is stored there later"


def lesson(culprit: Culprit, graph: Graph) -> str:
    node, op = culprit.node, culprit.computed.op if culprit.computed else ""
    if culprit.is_misordered:
        return _SUNK if node in sunk_loads(graph) else VERSIONS
    if culprit.alone is not None or op == "gradient":
        return _OPS.get(op) or MEANINGS.get(node.primitive, "") * bool(op)
    if node.is_view and node.args[0].is_view:
        return "the offsets of nested views add"
    if node.op == "end" and node.args[-1].args[0].interval.hi <= 0:
        return "a loop whose bound is 0 or less has no iterations"
    return _LEAVES.get(op, "")
