# Regenerates every figure from nothing. docs/workflow.md says how to turn on the published page.
name: Figures

on:
  push:
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: figures-${{ github.ref }}
  cancel-in-progress: true

jobs:
  figures:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    env:
      CONFIG: config/real-data.yaml
      WHEREDIFF_DATA: downloads # the workflow looks here first, and checks each file against its checksum
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - uses: actions/cache@v6
        with:
          path: downloads/
          key: downloads-${{ hashFiles('config/real-data.yaml') }}
      - name: Run the workflow
        run: make
      - name: Keep the downloads for the next run
        run: rsync --archive --exclude '.*' resources/ downloads/
      - name: Add Snakemake's report
        run: make ARGS="--report results/report.html"
      - name: Collect the page, without the stored arrays
        run: rsync --archive --prune-empty-dirs --exclude '*.h5' results/ site/
      - name: Attach the figures and logs to this run
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: figures
          path: |
            site/
            logs/
      - name: Check that the claims that held still hold
        run: .venv/bin/python .ci/claims.py docs/claims/claims.csv results/claims.csv
      - uses: actions/upload-pages-artifact@v5
        with:
          path: site/

  publish:
    if: github.event_name != 'pull_request' && github.ref_name == github.event.repository.default_branch
    needs: figures
    runs-on: ubuntu-latest
    permissions:
      id-token: write
      pages: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v5
