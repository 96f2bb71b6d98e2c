# config/README.md explains each key. A file given with --configfile is merged over this one.
parts: []
seed: 0
