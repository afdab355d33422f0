"""Lists the runs of a stage that have no fresh result. A result is fresh while its inputs are unchanged."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import count, product
from typing import Any

from araflow.evidence.ledger import READING, Candidates, Ledger, Slot, slot_of
from araflow.evidence.migrations import Format1Inputs
from araflow.evidence.pairing import to_make_again
from araflow.evidence.records import LISTING, STEP_OUTPUT, Crash, End, Inputs, Launch, Result, RunSpec
from araflow.execute.bundles import Bundle, bundled
from araflow.inputs.disk import Disk
from araflow.inputs.freshness import Comparison, DiskView
from araflow.inputs.named import require_named_files
from araflow.judging.stage import Judgement
from araflow.judging.tuning import earliest_of_each, ranked_trials
from araflow.plan.keys import RunKey
from araflow.plan.runs import Setup, reading_of, reads_cost, setups
from araflow.project.claim_state import ClaimState
from araflow.util.digests import canonical_json


@dataclass(frozen=True)
class Schedule:
    state: ClaimState
    stage: str
    spares_reruns: bool = False
    """Whether `missing` leaves out the runs that this round has made before."""

    @cached_property
    def runs(self) -> list[tuple[Setup, int]]:
        """Seed by seed, so that a gate can be read early; but arm by arm where a job can batch seeds."""
        each, seeds = setups(self.state.plan, self.stage), self.state.plan.stages[self.stage].seeds
        if self.runs_per_job > 1:
            return list(product(each, seeds))
        return [(setup, seed) for seed in seeds for setup in each]

    @property
    def runs_per_job(self) -> int:
        return self.state.plan.stages[self.stage].resources.runs_per_job or 1

    def bundles(self, positions: list[int]) -> list[Bundle]:
        """Raises InputError if a file that these runs need is not there."""
        if positions:
            require_named_files(self.state.plan, self.stage, self.disk)
        return bundled(positions, lambda at: self.runs[at][0].digest, self.runs_per_job)

    @property
    def shares_processes(self) -> bool:
        """Whether one process may serve several runs."""
        run = self.state.plan.prereg.run
        return (
            bool(run and run.python) and self.runs_per_job > 1 and not reads_cost(self.state.plan, self.stage)
        )

    @cached_property
    def ledger(self) -> Ledger:
        return self.state.ledger_of(self.stage)

    @cached_property
    def candidates(self) -> Candidates:
        rounds, rehearsal = self.state.rounds, self.state.plan.stages[self.stage].rehearsal
        return self.ledger.candidates(
            self.state.plan, self.stage, None if rehearsal else rounds.results_for(rounds.current)
        )

    @cached_property
    def _view(self) -> DiskView:
        """All schedules of this state and stage share it, so they agree even if a file changes meanwhile."""
        state = self.state
        if self.stage not in state.disk_views:
            newest = (self.ledger.inputs(results[-1]) for results in self.candidates.values())
            distinct = list({id(inputs): inputs for inputs in newest if inputs}.values())
            state.disk_views[self.stage] = DiskView(
                state.project, state.id, distinct, self.ledger.equivalences
            )
        return state.disk_views[self.stage]

    @property
    def disk(self) -> Disk:
        return self._view.disk

    def comparison(self, result: End) -> Comparison:
        """The inputs of a result against today's files. An imported result is always fresh."""
        inputs = self.ledger.inputs(result)
        if id(inputs) not in self._comparisons:
            self._comparisons[id(inputs)] = self._compare(inputs) if inputs else Comparison([], [])
        found = self._comparisons[id(inputs)]
        read_alike = result.imported or result.run.reading == self._reading
        return found if read_alike else found._replace(changed=[*found.changed, READING])

    @cached_property
    def _reading(self) -> str:
        return reading_of(self.state.plan)

    @cached_property
    def _comparisons(self) -> dict[int, Comparison]:
        return {}

    def _compare(self, inputs: Inputs) -> Comparison:
        changed, absent = self._view.comparison(inputs)
        added = [
            LISTING + pattern
            for pattern in self.state.plan.prereg.code
            if LISTING + pattern not in inputs.files
        ]
        return Comparison(changed if isinstance(inputs, Format1Inputs) else [*changed, *added], absent)

    @cached_property
    def tuning(self) -> list["Schedule"]:
        return [Schedule(self.state, name) for name in self.state.plan.tuning_before(self.stage)]

    @cached_property
    def tuned(self) -> dict[tuple[str, str], dict[str, Any]] | None:
        """By task and arm, the parameters that it inherits. None until the tuning is done."""
        inherited: dict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
        for earlier in self.tuning:
            trials = ranked_trials(self.state.plan, earlier.stage, earlier.done())
            if trials is None:
                return None
            for whose, ranked in trials.items():
                inherited[whose] |= ranked[0].setup.point
        return inherited

    def done(self, repeat: int = 0) -> dict[Slot, Result]:
        """The fresh results of the first pass, or of a repeat."""
        return earliest_of_each(self._fresh.get(repeat, {}))

    def missing(self, repeat: int = 0) -> list[int]:
        """Positions in `runs`. With `looks`, only those of the next look, since it may be the last."""
        return [at for at in self._due(repeat) if not self._is_spared(at)]

    @property
    def spared(self) -> list[int]:
        return list(filter(self._is_spared, self._due(0))) if self.spares_reruns else []

    def _due(self, repeat: int) -> list[int]:
        done, seeds = self._fresh.get(repeat, {}), self.seeds_due(repeat)
        return [
            at
            for at, (setup, seed) in enumerate(self.runs)
            if seed in seeds and (setup.digest, seed) not in done
        ]

    def _is_spared(self, at: int) -> bool:
        """Reading a finished run again is no rerun."""
        setup, seed = self.runs[at]
        made = self.spares_reruns and setup.key(seed) in self._made
        return made and self.changed_inputs((setup.digest, seed)) != [READING]

    @cached_property
    def _made(self) -> set[RunKey]:
        """The runs that have a result, whatever its inputs and parameters were."""
        results = self.state.rounds.results_for(self.state.rounds.current)
        return {result.run.key for result in results if result.run.stage == self.stage}

    def seeds_due(self, repeat: int = 0) -> set[int]:
        """All seeds or, with `looks`, those up to the first look that is incomplete or decides.

        The verdict also needs the first results, by today's plan and by the frozen one. After an edit, these
        may wait for a later look than the fresh results do.
        """
        stage = self.state.plan.stages[self.stage]
        if not stage.looks:
            return set(stage.seeds)
        outcome = self.state.outcome
        firsts = [] if repeat else [*outcome.stages[self.stage].firsts, outcome.registered]
        waiting = [each for each in firsts if each.stage == self.stage and not each.complete]
        return {seed for each in [self.judged(repeat), *waiting] for seed in each.seeds} & set(stage.seeds)

    def judged(self, repeat: int = 0) -> Judgement:
        """What the fresh results of a counting stage give."""
        return self.state.outcome.stages[self.stage].judge(list(self.done(repeat).values()))

    def changed_inputs(self, slot: Slot) -> list[str]:
        """Why a run's last result is stale. Empty if it has no result, or a fresh one."""
        changes = [self.comparison(result).changed for result in self.candidates.get(slot, [])]
        return changes[-1] if changes and all(changes) else []

    def absent_inputs(self) -> list[str]:
        """The inputs of fresh results that could not be compared, as they are not on this machine."""
        names = {name for result in self.done().values() for name in self.comparison(result).absent}
        return sorted(name for name in names if not name.startswith((LISTING, STEP_OUTPUT)))

    def next_repeat(self) -> int:
        """The first pass that is not complete: a repeat that was cut short is finished, not dropped."""
        return next(repeat for repeat in count() if self.missing(repeat))

    def spec(self, at: int, repeat: int, launch: Launch) -> RunSpec:
        setup, seed = self.runs[at]
        sources = self.state.plan.data_of(self.stage, setup.task)
        return RunSpec(
            registration=launch.registration,
            launch=launch.digest,
            stage=self.stage,
            arm=setup.arm,
            seed=seed,
            task=setup.task,
            params=setup.params,
            tuned=self.inherited(setup),
            setup=setup.digest,
            data={name: source.sha256.lower() for name, source in sources.items() if source.sha256},
            repeat=repeat,
            reading=self._reading,
        )

    def inherited(self, setup: Setup) -> dict[str, Any]:
        """Without the parameters that this stage's own grid searches again."""
        winners = (self.tuned or {}).get((setup.task, setup.arm), {})
        return {key: value for key, value in winners.items() if key not in setup.point}

    @cached_property
    def _fresh(self) -> dict[int, Candidates]:
        """By the number of the repeat."""
        found: dict[int, Candidates] = {}
        if self.tuned is None:
            return found
        tuned = {s.digest: canonical_json(self.inherited(s)) for s in setups(self.state.plan, self.stage)}
        for slot, results in self.candidates.items():
            for result in results:
                has_the_winners = (
                    result.imported or canonical_json(result.run.tuned) == tuned[result.run.setup]
                )
                if has_the_winners and not self.comparison(result).changed:
                    found.setdefault(result.run.repeat, {}).setdefault(slot, []).append(result)
        return {repeat: self._on_the_same_items(fresh, repeat) for repeat, fresh in found.items()}

    def _on_the_same_items(self, fresh: Candidates, repeat: int) -> Candidates:
        """Without the results whose items are in doubt, so that a wrong one cannot hold up the others."""
        digests = {result.digest for results in fresh.values() for result in results if result.items}
        if not digests:
            return fresh
        waiting = {(setup.digest, seed) for setup, seed in self.runs} - fresh.keys()
        crashes = (each for each in self.ledger.of(Crash) if each.unpaired and each.run.repeat == repeat)
        doubted = to_make_again(
            [result for result in self.ledger.results if result.digest in digests],
            [each for each in crashes if slot_of(each) in waiting and not self.comparison(each).changed],
        )
        kept = {slot: [r for r in results if r.digest not in doubted] for slot, results in fresh.items()}
        return {slot: results for slot, results in kept.items() if results}
