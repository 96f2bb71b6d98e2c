from wherediff import compare_images
from wherediff.datasets.scenes import Scenes
from wherediff.experiments.jobs import job, load, save

with job(snakemake):
    scenes: Scenes = load(snakemake.input.data)
    save(snakemake, compare_images(scenes.before, scenes.after, rng=snakemake.params.seed, **snakemake.params.compare))
