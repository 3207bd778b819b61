"""The compiler's half of a unit: put the programs to it, as cheaply as its contract allows."""

from fuzz.campaign.observe.common import StageOver
from fuzz.campaign.observe.functions import check_simplify
from fuzz.campaign.observe.kernels import check_kernels, check_refusals
from fuzz.campaign.observe.verdicts import check_verdicts

__all__ = ["StageOver", "check_kernels", "check_refusals", "check_simplify", "check_verdicts"]
