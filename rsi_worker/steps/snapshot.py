"""Pin a run's files, settings and models, and find what would make it fail before any model is paid."""

from pathlib import Path, PurePath

import rsi_hosts
from rsi_api.ledger.access import teams
from rsi_api.ledger.money import connections
from rsi_api.ledger.runs import attempts
from rsi_core.errors import SettingsError
from rsi_core.harness import skills
from rsi_core.harness.folder import read_surface, real_paths
from rsi_core.harness.layout import HostName, Layout, is_suite
from rsi_core.harness.loading import host_files
from rsi_core.harness.sharing import placing
from rsi_core.harness.surface import Surface
from rsi_core.missions import assembly
from rsi_core.repositories import snapshot
from rsi_core.runs.steps import Pinned
from rsi_core.settings import trust
from rsi_core.settings.model_choice import ModelChoice
from rsi_core.settings.schema import Layer, Resolved, Settings, resolve
from rsi_core.text import advice
from rsi_core.trials.withheld import checks_of_default_suites, default_suites
from rsi_core.wire.requests import Checkout, HiddenChecks, Remote
from rsi_hosts.choice import all_stated
from rsi_hosts.own_files import OwnFiles
from rsi_worker.agents import agent, capacity, caveats, host_choice, hosts
from rsi_worker.repositories import mirror
from rsi_worker.runtime.job import Job
from rsi_worker.sandbox.box import require_sandbox
from rsi_worker.steps.fleet import apply
from rsi_worker.steps.forecast import as_forecast
from rsi_worker.steps.trial import require_comparable
from rsi_worker.workspaces import detecting, inventory
from rsi_worker.workspaces.host_files import other_surfaces
from rsi_worker.workspaces.workspace import Workspace


def run(job: Job) -> Pinned:
    source, branch = job.submission.source, None
    checks: list[HiddenChecks] = []
    if isinstance(source, Checkout):
        resolved, surface, commit = job.run.resolved, job.base, source.commit
    else:
        require_sandbox(job)
        resolved, surface, commit, branch, checks = _fetch(job, source)
    if job.run.traits.applies:
        sizes = {"always_on": skills.always_on_size(surface), "harness_size": surface.size}
        found = Pinned(
            resolved=resolved,
            host=surface.host,
            solver="",
            editor="",
            commit=commit,
            branch=branch,
            stranger=job.stranger,
        )
        return apply.offer(job, found.model_copy(update=sizes), surface)
    settings, login = resolved.settings, hosts.login(job, surface.host)

    with job.lease.off_the_clock():
        solver = as_forecast(job, login, "probe", settings.solver_model)
        edits = job.submission.intended.edits
        editor = as_forecast(job, login, "editor", settings.editor_model) if edits else solver
        other = job.submission.baseline_model
        baseline = as_forecast(job, login, "baseline", other) if other else solver
    for model in () if job.run.fake else (solver, editor, baseline):
        teams.require_model(job.claim.team, model.name)
    agent.require_gateway(job, solver)
    require_comparable(solver, baseline)
    job.notes += caveats.of(job, resolved, [solver, editor, baseline])

    pinned = Pinned(
        resolved=resolved,
        host=surface.host,
        solver=solver.name,
        editor=editor.name,
        thinking={model.name: model.thinking for model in (baseline, editor, solver)},
        choice=job.choice,
        commit=commit,
        branch=branch,
        always_on=skills.always_on_size(surface),
        harness_size=surface.size,
        hidden_checks=checks,
        stranger=job.stranger,
        narrow=capacity.must_stay_narrow(job, settings, [solver, editor, baseline]),
        baseline=baseline.name if other else None,
    )
    if not job.run.traits.verifies:
        return pinned

    detected = None
    if job.run.batch and job.run.traits.counts == "probes":
        resolved, detected = detecting.complete(job, resolved, surface)
        settings = resolved.settings
    verdict, has_editors = None, job.run.traits.edits
    if settings.verifier or settings.setup or settings.network or has_editors:
        workspace = Workspace(job, settings, surface)
        verdict = workspace.try_verifier()
        if has_editors:
            inventory.take_once(job, workspace.box)
    if verdict is None:
        job.notes.append(f"no verifier is set, so nothing checks the agent's work; {advice.PROPOSE_VERIFIER}")
    elif not verdict.passed:
        job.save_text("untouched.verifier", verdict.output)
        job.notes.append(
            f"the verifier fails before any change: {advice.VERIFIER_LOG.format(run=job.run.number)}"
        )
    passed = verdict.passed if verdict else None
    if detected:
        job.notes.append(detected["note"])
    return pinned.model_copy(update={"resolved": resolved, "detected": detected, "verifier_passed": passed})


def _fetch(job: Job, source: Remote) -> tuple[Resolved, Surface, str, str, list[HiddenChecks]]:
    with job.lease.off_the_clock(), mirror.fetched(job) as remote:
        commit, branch = remote.resolve(source.ref)
        export = remote.export(commit)
    root = export.folder
    own_files = OwnFiles(root, source.url)
    layout = rsi_hosts.layout_of(job.submission.host or host_choice.of_remote(job, own_files))
    resolved, job.choice = _settings(job, own_files, source, layout)
    if job.submission.intended.edits:
        assembly.check_budgets(resolved.settings, layout)
    _require_able(job, layout.host, resolved.settings)

    surface = read_surface(root, "", layout, export.own)
    if not (job.run.traits.verifies or job.run.traits.candidates or job.run.traits.own_suite):
        return resolved, surface, commit, branch, []
    # Placing a change starts no program, so the hosts that a stranger names count for that.
    named = [*resolved.settings.hosts, *(all_stated(own_files) if job.run.traits.applies else ())]
    others = other_surfaces(export, resolved.settings.model_copy(update={"hosts": named}), layout.host)
    surface = placing.shared_with(surface, others)
    job.save_in_pieces("surface", surface.model_dump_json().encode())
    if job.run.traits.applies:
        return resolved, surface, commit, branch, []
    job.notes += host_files.find(rsi_hosts.get(layout.host).loading, root, "", surface).notes
    if job.run.traits.own_suite:
        # Each of its tasks brings its own files.
        return resolved, surface, commit, branch, []
    libraries = [top for top in resolved.settings.libraries if top]
    suites = default_suites(root, export.paths)
    paths = export.paths - real_paths(surface, "").keys() - set(suites.values())
    paths = {
        path for path in paths if not (is_suite(path) or any(map(PurePath(path).is_relative_to, libraries)))
    }
    job.notes += job.save_project_files("snapshot", root, paths)
    job.notes += export.notes
    own_suites = [path for path in suites if snapshot.inside(root, root / path)]
    return resolved, surface, commit, branch, checks_of_default_suites(root, own_suites)


def _require_able(job: Job, host: HostName, settings: Settings) -> None:
    """Hand the step to another worker if this one lacks the host, or a model connection that the run needs."""
    if job.run.fake or job.run.traits.applies:
        return
    needed = connections.of_models(settings.solver_model, settings.editor_model)
    own = job.config.own_connections
    able = host in hosts.installed(job.config) and (own is None or set(needed) <= set(own))
    job.ledger(attempts.route, job.claim.attempt_id, host, needed, able)
    if not able:
        raise attempts.LeaseLost


def _settings(job: Job, files: OwnFiles, source: Remote, layout: Layout) -> tuple[Resolved, ModelChoice]:
    below = [layer.on(layout) for layer in job.submission.layers]
    own = [
        Layer(source=file.source, values=file.read() or {}, host=file.host).on(layout)
        for file in files.settings(layout.host)
    ]
    above = [*job.submission.overrides]
    if job.submission.host:
        above.append(Layer(source="--host", values={"host": layout.host}))
    choice = _model_choice(files.folder, source, layout)
    if job.stranger:
        return trust.narrowed(below, own, above, choice), ModelChoice()
    return resolve([*below, *own, *above]), choice


def _model_choice(root: Path, source: Remote, layout: Layout) -> ModelChoice:
    folder, url = f"{root.resolve()}/", f"{source.url}: "
    try:
        choice = rsi_hosts.get(layout.host).loading.model_choice(
            lambda name: snapshot.inside(root, root / name)
        )
    except SettingsError as error:
        raise SettingsError(str(error).replace(folder, url)) from None
    return ModelChoice(keys=choice.keys, source=choice.source.replace(folder, url))
