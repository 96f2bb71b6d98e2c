# The same environment as `make install`. From this folder: conda env create -f environment.yml
name: wherediff
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[test,lint,slurm]
