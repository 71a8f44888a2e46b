"""Slurm's node states.

The names are those of `node_state_string` and `node_state_string_compact` in Slurm's
src/common/slurm_protocol_defs.c. A name may carry one mark: `*` not responding, `$` in a
maintenance reservation, `@` and `^` reboot requested and issued, and `~`, `#`, `%` and `!` powered
down, powering up, powering down and about to power down.
"""

from __future__ import annotations

import re

from strategies.ledger.vocabulary import Meaning

_FAILED = {"DOWN", "DRAIN", "DRAINED", "DRAINING", "DRNG", "FAIL", "FAILING", "FAILG", "ERROR"}
_FAILED |= {"INVAL", "INVALID", "INVALID_REG"}
_MAINTENANCE = {"MAINT", "MAINTENANCE"}
_REBOOT = {"BOOT", "REBOOT", "REBOOT_ISSUED", "REBOOT_REQUESTED"}
_FUTURE = {"FUTR", "FUTURE"}
_POWER = {"POWER_DOWN", "POWERED_DOWN", "POWERING_DOWN", "POWER_UP", "POWERING_UP"}
_POWER |= {"POW_DN", "POW_UP", "POWRNG_DN"}
_UNKNOWN = {"UNK", "UNKNOWN"}
_UP = {"IDLE", "ALLOC", "ALLOCATED", "MIX", "MIXED", "COMP", "COMPLETING", "RESV", "RESERVED"}
_UP |= {"PLND", "PLANNED", "NPC", "PERFCTRS", "RESM", "RESUME", "BLOCK", "BLOCKED"}
_UP |= {"CANC_R", "REBOOT_CANCELED", "CANCEL_REBOOT"}


def names_in(state: str) -> set[str]:
    return set(re.findall("[A-Z_]+", state.upper()))


def meaning(state: str) -> Meaning | None:
    """What a state says when it is not the continuation of an outage; None if it is not Slurm's."""
    names, marks = names_in(state), set(state)
    if not names & (_FAILED | _MAINTENANCE | _REBOOT | _FUTURE | _POWER | _UNKNOWN | _UP):
        return None
    if "$" in marks or names & (_MAINTENANCE | _REBOOT | _FUTURE):
        return Meaning.PLANNED
    if names & _FAILED:
        return Meaning.DOWN
    if names & _POWER or marks & set("~#%!@^"):
        return Meaning.PLANNED
    if names & _UP and ("*" in marks or "NOT_RESPONDING" in names):
        return Meaning.DOWN
    return Meaning.UP


def may_continue_outage(state: str) -> bool:
    """Whether Slurm also gives this state to a node that is already down.

    It does so when a reservation starts, when the node is rebooted, and when the controller
    starts with no saved state.
    """
    names = names_in(state)
    in_maintenance = "$" in state or bool(names & _MAINTENANCE and names & _FAILED)
    return in_maintenance or bool(names & (_REBOOT | _UNKNOWN))
