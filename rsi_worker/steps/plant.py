"""The steps of `rsi suite make`: running the untouched tests, picking faults, and trying some of them."""

from dataclasses import dataclass

from rsi_core.errors import Refused, SetupFailed
from rsi_core.faults import order
from rsi_core.faults.fault import Fault
from rsi_core.faults.order import Outcome
from rsi_core.planting import failures, records, request, skipping
from rsi_core.planting.failures import Failures
from rsi_core.planting.patch import Planted
from rsi_core.planting.records import Baseline, Offer, Picked, PickStep, PlantStep, TriedFault, TriedFaults
from rsi_core.runs.kinds.make import MakeRun
from rsi_core.runs.steps import Verdict
from rsi_core.runs.tryouts import judge, last_words
from rsi_core.text import advice, count, one_line
from rsi_core.trials.views import SkippedTests, Soundness
from rsi_worker.runtime.job import Job
from rsi_worker.workspaces.screening import Screening
from rsi_worker.workspaces.workspace import cannot_run

_PASSING = "baseline.verifier"
_OUTCOMES: dict[Soundness, Outcome] = {"sound": Outcome.SOUND, "passing": Outcome.UNNOTICED}
# A fault often makes a loop endless, so its tests get only so much more time than the untouched ones took.
_TIME_FACTOR, _SPARE_SECONDS = 3, 5
# A runner may stop at its first failure, and a flaky test may fail late.
_MAX_FAILED_RUNS = 3


def baseline(job: Job) -> Baseline:
    """The tests must pass twice in a row. A few that fail are left out, where the runner allows it."""
    workspace, whole = Screening(job, job.timeout), job.packed.task.check
    failing: set[str] = set()
    first, passes, failed_runs = None, 0, 0
    while passes < 2:
        verdict = workspace.verify_patch(None).verdict
        job.save_text(_PASSING, verdict.output)
        workspace.reruns = True
        if verdict.passed:
            passes += 1
            continue
        first = first or (verdict, bool(passes))
        passes, failed_runs = 0, failed_runs + 1
        new = set() if failures.did_not_load(verdict.output) else failures.names_in(verdict.output) - failing
        failing |= new
        may_skip = new and len(failing) <= skipping.MAX_TESTS and failed_runs <= _MAX_FAILED_RUNS
        if not (narrower := may_skip and skipping.without(whole, failing)):
            raise Refused(_cannot_plant(job, *first, failing))
        workspace.check = narrower
    tests = failures.total(verdict.output)
    if first and tests and len(failing) > tests:
        raise Refused(_cannot_plant(job, *first, failing))
    left_out = SkippedTests(tests=sorted(failing), check=workspace.check) if failing else None
    return Baseline(seconds=round(workspace.longest_run, 1), tests=tests, left_out=left_out)


def _cannot_plant(job: Job, verdict: Verdict, is_flaky: bool, failing: set[str]) -> str:
    why = f"It cannot run: {last_words(verdict.output)}" if cannot_run(verdict) else judge(verdict)["detail"]
    what = "passed once and then failed" if is_flaky else "does not pass"
    which = f"The failing tests: {skipping.named(failing)}.\n" if failing else ""
    return (
        f"No task can be made, because `{verdict.command}` {what} on the untouched files of commit "
        f"{str(job.packed.task.ref)[:7]}. {why[0].upper()}{why[1:]}\n{which}{advice.MEND_TESTS}"
    )


def pick(job: Job) -> Picked:
    offer, seed = Offer.model_validate_json(job.read("faults")), job.submission.expect(MakeRun).making.seed
    outcomes = dict.fromkeys(offer.known, Outcome.SOUND)
    outcomes |= {each.id: _OUTCOMES.get(each.status, Outcome.UNUSABLE) for each in records.tried(job.results)}
    tried = {offer.faults[name]: outcome for name, outcome in outcomes.items()}
    ids = {fault: name for name, fault in offer.faults.items()}
    return Picked(
        faults=[ids[each] for each in order.choose(ids, seed, job.step.expect(PickStep).size, tried)]
    )


def plant(job: Job) -> TriedFaults:
    offer, usual = Offer.model_validate_json(job.read("faults")), job.results["baseline"].expect(Baseline)
    timeout = min(job.timeout, _TIME_FACTOR * usual.seconds + _SPARE_SECONDS)
    check, left_out = (usual.left_out["check"], usual.left_out["tests"]) if usual.left_out else (None, [])
    trier = _Trier(Screening(job, timeout, check), job.read(_PASSING).decode(), left_out)
    found = []
    for name in job.step.expect(PlantStep).faults:
        try:
            found.append(trier.task(name, offer.faults[name]))
        except _Dropped as dropped:
            found.append(TriedFault(id=name, status=dropped.status, detail=job.masked(dropped.detail)))
    return TriedFaults(faults=found)


@dataclass
class _Dropped(Exception):
    status: Soundness
    detail: str


@dataclass(frozen=True)
class _Trier:
    screening: Screening
    # What the tests print without a fault.
    passing: str
    left_out: list[str]

    def task(self, name: str, found: Fault) -> TriedFault:
        source = self.screening.source(found.path)
        if (
            source is None
            or (fault := Planted.of(found, source)) is None
            or fault.name(found.function) != name
        ):
            raise _Dropped("broken", "its file belongs to the check, or the setup changes it")
        verdict = self.screening.verify_edit(fault).verdict
        failing = self._failures(verdict)
        text, is_test = source.decode(errors="replace"), self.screening.is_test
        printed = request.excerpt(verdict.output, self.passing, fault, text, is_test)
        if not (failing.names or printed):
            raise _Dropped("broken", "the check fails, and prints nothing that a request could quote")
        self._confirm(fault, failing)
        what = count(len(failing.names), "test") if failing.names else "the check"
        prompt = request.write(failing.names, printed, self.left_out)
        return TriedFault(id=name, status="sound", detail=f"it makes {what} fail", prompt=prompt)

    def _failures(self, verdict: Verdict) -> Failures:
        if verdict.exit_code is None:
            raise _Dropped("broken", "the tests had to be killed")
        if verdict.exit_code == 0:
            raise _Dropped("passing", "no test notices it")
        found = self._read(verdict)
        if found.objection:
            raise _Dropped("broken", found.objection)
        return found

    def _read(self, verdict: Verdict) -> Failures:
        return failures.read(verdict.output, self.passing, self.screening.is_test)

    def _confirm(self, fault: Planted, failing: Failures) -> None:
        """Only a `setup` that looked at the fault's file can make the agent's workspace differ from the screening's."""
        try:
            with self.screening.planted(fault) as real:
                if copy := real.copy_of_fix():
                    raise _Dropped("broken", f"its fix can be read in {one_line(copy, 200)}")
                apart = real.setup_saw_fault
                again = (real.verify_patch(None) if apart else self.screening.verify_edit(fault)).verdict
                if not again.exit_code or self._read(again) != failing:
                    raise _Dropped("flaky", "the same tests did not fail in a second run")
                if apart and not real.verify_solution().passed:
                    raise _Dropped(
                        "impossible", "the tests fail after the fix, since the setup built the fault in"
                    )
        except SetupFailed:
            raise _Dropped("broken", "the setup fails on it") from None
