# Jobs run in this order: launch, attempt, finish, and then a target. A stage with looks goes through
# launch, attempt and look once for each look. These rules share a workflow with the user's own, so their
# names have a prefix and they set no hook.
from araflow.util import collector as _collector

_collector.collect_rarely()  # before the engine's many imports

from araflow.pipeline import invocation as _invocation, markers as _markers

_araflow = _invocation.Invocation(workflow)


# The three target rules run nothing. Snakemake discards what a failed job wrote to its outputs, and a report
# must be kept when the command fails, so `araflow_finish` writes these files.
rule araflow_index:
    input:
        _araflow.index_inputs,
    output:
        update("reports/README.md"),
    localrule: True


rule:
    name:
        _araflow.report_rule
    input:
        _araflow.report_inputs,
    output:
        update("reports/{claim}.md"),
        update("reports/{claim}.json"),
    wildcard_constraints:
        claim=rf"(?!README\.){_markers.CONSTRAINTS['claim']}",
    localrule: True


rule araflow_page:
    input:
        _araflow.page_inputs,
    output:
        update("reports/{page}.html"),
    wildcard_constraints:
        page=_markers.CONSTRAINTS["claim"],
    localrule: True


# The jobs with a shell command use the Python that runs Snakemake, so they ask for no environment. The
# commands of `araflow_finish` and `araflow_launch` have their work done in Snakemake's own process.
rule araflow_finish:
    input:
        _araflow.missing_runs,
        stamp=_araflow.stamp,
    output:
        _markers.FINISHED,
    log:
        f"{_markers.FINISHED}.log",
    wildcard_constraints:
        **_markers.CONSTRAINTS,
    retries: 0
    localrule: True
    conda:
        lambda wildcards: None
    container:
        None
    params:
        command=_araflow.finish_command,
    shell:
        "touch -t 200001010000 {input.stamp:q}; {params.command:q} 2>&1 | tee {log:q}"


# When the runs of a look are over, Snakemake asks for this rule's input again. Only then is the look judged,
# and only if it leaves the claim undecided do the jobs of the next look come into being.
rule araflow_looks:
    input:
        lambda wildcards: _araflow.looks(wildcards, checkpoints.araflow_look),
    output:
        touch(_markers.LOOKS_ENDED),
    wildcard_constraints:
        **_markers.CONSTRAINTS,
    localrule: True


checkpoint araflow_look:
    input:
        _araflow.runs_of_look,
    output:
        touch(_markers.LOOK_REACHED),
    wildcard_constraints:
        **_markers.CONSTRAINTS,
    localrule: True


rule araflow_launch:
    input:
        _araflow.missing_tuning,
    output:
        _markers.LAUNCHED,
    log:
        f"{_markers.LAUNCHED}.log",
    wildcard_constraints:
        **_markers.CONSTRAINTS,
    localrule: True
    conda:
        lambda wildcards: None
    container:
        None
    params:
        command=_araflow.launch_command,
    shell:
        "{params.command:q} 2>&1 | tee {log:q}"


# One job makes some runs, or one step. A crash fails the job so that --retries repeats it, but not on the
# last try, so that `araflow_finish` runs. The trap makes the shell wait while the job records a signal.
rule araflow_attempt:
    input:
        _markers.LAUNCHED,
        _araflow.missing_steps,
    output:
        _markers.ATTEMPTED,
    log:
        f"{_markers.ATTEMPTED}.log",
    wildcard_constraints:
        **_markers.CONSTRAINTS,
    priority: lambda wildcards: -int(wildcards.first)
    conda:
        lambda wildcards: None
    container:
        None
    threads: _araflow.threads
    resources:
        gpu=_araflow.resource("gpu"),
        mem=_araflow.resource("mem_mb"),
        runtime=_araflow.resource("runtime"),
        araflow_try=lambda wildcards, attempt: attempt,
    params:
        python=_araflow.python,
    shell:
        "trap : INT TERM HUP; {params.python:q} araflow.execute.job {output:q} {threads} 2>&1 | tee -i {log:q}"
        " || test {resources.araflow_try} -ge {wildcards.tries} && touch {output:q}"
