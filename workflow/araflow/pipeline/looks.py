"""Takes a stage from look to look within one command."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from araflow.errors import InputError
from araflow.judging.stage import Judgement
from araflow.pipeline.stage_request import StageRequest
from araflow.project.claim_state import ClaimState
from araflow.wording import counted, listed


@dataclass
class Looks:
    launches: list[StageRequest]
    """One for each look that the command has reached."""
    ended: bool = False

    def requests(self, turn: AbstractContextManager[object]) -> Iterator[StageRequest]:
        """Ask for the next one only once the jobs of the last are over, since that judges their look."""
        yield from list(self.launches)
        while not self.ended:
            with turn:
                following = self._following()
            if following:
                self.launches.append(following)
                yield following
            else:
                self.ended = True

    def _following(self) -> StageRequest | None:
        """None once a look has decided, or while a run of this command lacks its result."""
        last = self.launches[-1]
        before = last.schedule
        try:
            state = ClaimState.open(before.state.project, before.state.id)
            if state.plan != before.state.plan:
                return None
            request = replace(last, schedule=replace(before, state=state), launch=last.launch + 1)
            for line in _lines(before.judged(last.repeat), request.schedule.judged(last.repeat)):
                print(f"{state.id}: {line}", flush=True)
            tried = {at for each in self.launches for at in each.steps.missing}
            if not request.bundles or not tried.isdisjoint(request.steps.missing):
                return None
        except InputError:  # the last job of the command meets the same fault, and reports it
            return None
        print(request.announcement(), flush=True)
        return request


def _lines(before: Judgement, now: Judgement) -> Iterator[str]:
    """One for each look that has been completed since `before`."""
    stage = now.plan.stages[now.stage]
    for number, look in enumerate([*now.earlier_looks, now], 1):
        if look.complete and len(look.seeds) >= len(before.seeds) + before.complete:
            gates = listed(f"{name} {gate.result}" for name, gate in look.gates.items())
            if look is not now:
                decision = "More seeds are needed."
            elif saved := stage.runs - look.runs:
                decision = f"The stage stops here, which saves {counted(saved, 'run')}."
            else:
                decision = "No seeds are left."
            yield f"look {number} of {len(stage.looks)}, at {len(look.seeds)} seeds: {gates}. {decision}"
