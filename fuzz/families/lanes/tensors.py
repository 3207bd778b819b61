"""A lane kernel without loops: every value is a tensor of the grid's full capacity."""

from math import prod

from fuzz.families.body import Instruction
from fuzz.families.lanes.derivatives import lane_shares
from fuzz.families.lanes.description import COUNT, MASK, Coordinate, Read, components_of, gradient_name
from fuzz.families.lanes.launch import Lowering, all_hold, if_live
from fuzz.families.lowering import write_body
from fuzz.families.movement import coordinates, flat, reduced, reshaped, spread
from fuzz.families.refusal import Refusal
from fuzz.families.writer import Value, Writer, value_of
from oracle.program import Shape


def summed_to(w: Writer, share: Value, compact: Shape) -> Value:
    """Over the axes along which the input does not vary. One element is given as a scalar."""
    if prod(compact) == 1:
        return reduced(w, share, "add", range(len(compact)))
    axes = [axis for axis, size in enumerate(compact) if size != share.shape[axis]]
    return flat(w, reduced(w, share, "add", axes))


class TensorLowering(Lowering):
    """In the `gradient` form the op of that name differentiates. Otherwise that is done by hand."""

    def write(self) -> None:
        w, kernel = self.w, self.kernel
        if kernel.signature.index_set == "map":
            self._refuse("a map runs its lanes in its own order")
        if any(each.role == "gathered" for each in kernel.signature.planes):
            self._refuse("the body reads another lane")
        self.live = self._live_lanes()
        values = write_body(w, kernel.body, self._read, self.live)
        written = {place: values[root] for place, root in kernel.writes.items()}
        if kernel.finish is not None:
            written[Read(MASK, (), ())] = values[kernel.finish]
        for place, value in written.items():
            kept = if_live(w, self.live, w.filled(value, self.capacity), self._spread(place))
            w.store(w.buffers[place.name], self.layout[place.name].start_of(place.component), flat(w, kept))
        if kernel.loss is not None:
            sums = (
                self._by_gradient(values[kernel.loss]) if self.form == "gradient" else self._by_hand(values)
            )
            for place in self._differentiated():
                self._store_gradient(place, sums.get(place))

    def _refuse(self, obstacle: str) -> None:
        raise Refusal("form", f"{obstacle}, which {self.form!r} cannot do; use 'bounded'")

    def _live_lanes(self) -> Value | None:
        w, lanes, conditions = self.w, prod(self.capacity), []
        if self.kernel.signature.index_set is not None:
            is_listed = w.op("cmplt", w.stack(range(lanes)), self.loaded_limit(COUNT, lanes))
            conditions.append(reshaped(w, is_listed, self.capacity))
        elif self.extent is not None:
            conditions.append(w.op("cmplt", coordinates(w, 0, self.capacity), self.extent))
        if self.kernel.signature.is_masked:
            conditions.append(w.op("xor", self._spread(Read(MASK, (), ())), True))
        return all_hold(w, conditions)

    def _compact(self, place: Read) -> Value:
        slot = self.layout[place.name]
        size = prod(slot.shape)
        return self.w.load(
            self.w.buffers[place.name], slot.start_of(place.component), (size,) if size > 1 else ()
        )

    def _spread(self, place: Read) -> Value:
        return spread(self.w, self._compact(place), self.layout[place.name].shape, self.capacity)

    def _read(self, instruction: Instruction, _: list[Value]) -> Value:
        if isinstance(instruction.leaf, Coordinate):
            return coordinates(self.w, instruction.leaf.axis, self.capacity)
        assert isinstance(instruction.leaf, Read)
        value = self._spread(instruction.leaf)
        if self.form == "gradient" and instruction.leaf.name in self.kernel.signature.gradients:
            # Masked here and not at the loss, where a dead lane's share of 0 could still meet a NaN.
            return if_live(self.w, self.live, value, 0.0)
        return value

    def _differentiated(self) -> list[Read]:
        shapes = {name: self.layout[name].components for name in self.kernel.signature.gradients}
        return [Read(name, shape, each) for name, shape in shapes.items() for each in components_of(shape)]

    def _by_gradient(self, lane_losses: Value) -> dict[Read, Value]:
        loss = reduced(self.w, lane_losses, "add", range(len(self.capacity)))
        inputs = {place: self._compact(place) for place in self._differentiated()}
        return {place: self.w.emit("gradient", [loss, x], "f32", x.shape) for place, x in inputs.items()}

    def _by_hand(self, values: list[Value]) -> dict[Read, Value]:
        w = self.w
        return {
            place: summed_to(w, if_live(w, self.live, share, 0.0), self.layout[place.name].shape)
            for place, share in lane_shares(w, self.kernel, values).items()
        }

    def _store_gradient(self, place: Read, total: Value | None) -> None:
        w, name = self.w, gradient_name(place.name)
        slot, old = self.layout[name], self._compact(place._replace(name=name))
        # A reduce starts from its first element, and the family's sums from +0.0.
        new = w.filled(value_of(0.0), old.shape) if total is None else w.op("add", total, 0.0)
        if self.extent is not None and slot.shape[0] > 1:
            rows = flat(w, coordinates(w, 0, slot.shape))
            new = w.op("where", w.op("cmplt", rows, self.extent), new, old)
        w.store(w.buffers[name], slot.start_of(place.component), new)
