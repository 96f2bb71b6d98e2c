from wherediff.datasets.scenes import Scenes
from wherediff.experiments.jobs import job, load
from wherediff.report import style
from wherediff.report.overlays import scenes_figure

with job(snakemake):
    scenes: Scenes = load(snakemake.input.data)
    before, after = scenes.before[..., scenes.rgb], scenes.after[..., scenes.rgb]
    label = {"simulated": "simulated", "taizhou": "Landsat 7"}[snakemake.wildcards.scene]
    style.save(scenes_figure(before, after, load(snakemake.input.result), label), snakemake.output[0])
