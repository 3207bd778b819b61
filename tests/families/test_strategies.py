import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fuzz.families import lanes, streams
from fuzz.families.lanes.layout import layout_of, pack
from fuzz.families.refusal import Refusal
from fuzz.families.strategies import REFUSALS, lane_kernels, modelled, refusals, stream_kernels
from oracle.dialects import get_dialect
from oracle.interpreter.arrays import bits_of
from oracle.verdict import judge

few = settings(
    max_examples=6, derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck
)


@pytest.mark.parametrize("name", REFUSALS)
@few
@given(data=st.data())
def test_each_refusal_of_the_manual_names_the_argument_at_fault(name, data):
    mistake = data.draw(refusals(name))
    with pytest.raises(Refusal) as refusal:
        mistake.attempt()
    assert refusal.value.argument == mistake.argument
    assert mistake.phrase in refusal.value.reason


@few
@given(sample=lane_kernels(dialect="bracket"))
def test_a_lane_kernel_lowers_to_what_its_model_gives(interpret, sample):
    binding, form = sample
    results = lanes.expect(binding, "bracket")
    wanted = pack(layout_of(binding.kernel.signature, binding.arguments), results)
    buffers = interpret(lanes.lower(binding, "bracket", form=form), "bracket")
    assert all(bits_of(buffers[name]).tolist() == bits_of(wanted[name]).tolist() for name in results)


@few
@given(sample=stream_kernels(week=5))
def test_a_stream_kernel_lowers_to_what_its_model_gives(interpret, sample):
    buffers = interpret(streams.lower(sample.binding, week=5, form=sample.form))
    for name, words in streams.expect(sample.binding).items():
        assert bits_of(buffers[name]).tolist() == bits_of(words).tolist()


@few
@given(modelled("lanes", week=2) | modelled("streams", week=4))
def test_a_modelled_kernel_passes(kernel):
    assert judge(get_dialect().format(kernel.program), get_dialect()).verdict == "pass"


def test_a_week_without_memory_is_refused_at_once():
    with pytest.raises(Refusal, match="choose a later week"):
        lane_kernels(week=1)
