site_name: monge
site_dir: build/site
theme: readthedocs
validation:
  omitted_files: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}
            heading_level: 3
            show_source: false
            show_bases: false
            show_root_toc_entry: false
            merge_init_into_class: true
nav:
  - Getting started: index.md
  - Which method?: choosing.md
  - Commands:
      - analyze.md
      - scans.md
      - cells.md
      - designs.md
      - commands.md
      - formats.md
      - large.md
  - The engine:
      - engine.md
      - losses.md
      - gromov.md
      - gpu.md
      - peers.md
      - benchmarks.md
  - Methods:
      - lot.md
      - deep-set-lot.md
      - particles.md
      - bridges.md
      - two-sample.md
      - graphs.md
      - stiefel.md
      - beckmann.md
      - otclean.md
      - linscan.md
      - esp-attention.md
      - transport-transformer.md
      - manifolds.md
  - Reference:
      - reference.md
      - architecture.md
