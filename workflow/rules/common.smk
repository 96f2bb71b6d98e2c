"""What every part of the workflow builds on. docs/workflow.md shows how a part uses it."""

import difflib
import math
import os
import re
from pathlib import Path

from snakemake.exceptions import WorkflowError
from snakemake.utils import validate

from wherediff.experiments.fingerprint import fingerprint
from wherediff.experiments.inputs import files_of, stamp
from wherediff.plumbing.runtime import collect_rarely
from wherediff.seeds import derive

collect_rarely()

WORKFLOW = Path(str(workflow.current_basedir)).resolve().parent
ENVIRONMENT = str(WORKFLOW.parent / "environment.yml")
PARTS = sorted({path.stem for path in WORKFLOW.glob("rules/*.smk")} - {"common", "gather"})
SECTIONS = []
USER_INPUTS = {}  # each path, and what in the config names it


def selected_parts():
    """Check the config, and return the parts to run. The others are neither checked nor read."""
    given = workflow.config_settings.overwrite_config
    if "parts" not in given and any(key in PARTS for key in given):
        config["parts"] = [key for key in given if key in PARTS]
    for key in config:
        check_name(key, "config key", ["parts", "seed", "seeds", *PARTS])
    check_section(config, "config", [])
    for part in config["parts"]:
        check_name(part, "part", PARTS)
        check_section(config.setdefault(part, {}), part, [part])
    return config["parts"]


def check_name(name, kind, known):
    if name not in known:
        nearest = "".join(f" Did you mean {match!r}?" for match in difflib.get_close_matches(str(name), known, 1))
        raise WorkflowError(f"Unknown {kind} {name!r}; the choices are {', '.join(known)}.{nearest}")


def check_section(section, schema, place):
    """Validate a section and fill in its defaults. An error names the key, without a dump of the schema."""
    try:
        validate(section, str(WORKFLOW / "schemas" / f"{schema}.schema.yaml"))
    except WorkflowError as error:
        cause = error.__context__
        if not hasattr(cause, "absolute_path"):
            raise
        key = ".".join(map(str, [*place, *cause.absolute_path]))
        raise WorkflowError(f"Error in the config at {key!r}: {cause.message}") from None


def require(owner, paths):
    """Have the run stop before any job if one of the user's paths is missing."""
    USER_INPUTS.update(dict.fromkeys(map(str, paths), owner))


def check_inputs():
    """Snakemake overlooks a missing input for as long as the outputs of an earlier run exist."""
    missing = [path for path in USER_INPUTS if not (os.path.exists(path) or is_made(path))]
    if missing:
        lines = [f"Error in {USER_INPUTS[path]}: no file or folder {path!r}." for path in missing]
        raise WorkflowError("\n".join([*lines, f"Relative paths start from {Path.cwd()}."]))


def is_made(path):
    return any(rule.is_producer(path) for rule in workflow.rules)


def watched(paths):
    """Return a rule's `input` for some paths. A user's folder stands for its files, whose edits its date does not show."""
    return [str(file) for path in map(str, paths) for file in ([path] if is_made(path) else files_of(path))]


def stamps(paths):
    """Return a param that changes when a user's file is replaced. Snakemake notices only a newer one."""
    return [stamp(file) for path in map(str, paths) if not is_made(path) for file in files_of(path)]


def code(script, *modules):
    """Hash the code that a script imports, and any `modules` that it loads by name, with their libraries' versions."""
    return fingerprint(WORKFLOW / "scripts" / script, *modules)


def seed(*names):
    """Return the seed of the step that `names` identify. Pass it as the param `seed`."""
    return derive(config["seed"], *names)


def seeds():
    """Return the values of `seed` over which a claim about a random event is counted."""
    return list(range(config["seed"], config["seed"] + config["seeds"]))


def growing(base, per_input_mb=0):
    """Return a resource (`mem_mb`, or `runtime` in minutes) that grows with the input and doubles on each retry.

    `base` is a number, or a function of the wildcards.
    """

    def resource(wildcards, input, attempt):
        input_mb = sum(Path(path).stat().st_size for path in input) / 1e6
        return math.ceil((base(wildcards) if callable(base) else base) + per_input_mb * input_mb) * 2 ** (attempt - 1)

    return resource


def figure(path):
    """Mark an output as a figure of `snakemake --report`, under the caption that `publish` gives it."""
    part, *rest = Path(path).with_suffix("").parts[1:]
    labels = {"figure": " ".join(rest) or part}
    return report(path, caption=str(WORKFLOW / "report" / "figure.rst"), category=part, labels=labels)


def publish(title, *, about="", claims=(), figures=None, files=None):
    """Ask for some results, and give them a section of results/index.html.

    `claims` is a CSV file of claims or a list of them, `figures` maps images to their captions, and `files` maps
    any other results to the text of their links.
    """
    claims = [claims] if isinstance(claims, str) else list(claims)
    SECTIONS.append({"title": title, "about": about, "claims": claims, "figures": figures or {}, "files": files or {}})
    # A caption's template sees only the job and the config, and as a param a new caption would redraw the figure.
    plain = {path: re.sub(r"([\\*`|_])", r"\\\1", caption) for path, caption in (figures or {}).items()}
    config.setdefault("captions", {}).update(plain)


def published(*kinds):
    return list(dict.fromkeys(path for section in SECTIONS for kind in kinds for path in section[kind]))
