site_name: gemsdx
site_description: Diagnostic and prognostic models from gene expression
theme:
  name: readthedocs
  highlightjs: false  # It would be fetched from another site.
exclude_docs: "*.py"
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [core, registry]
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }
            heading_level: 3
            show_root_heading: true
            show_source: false
            merge_init_into_class: true

nav:
  - index.md
  - Tasks:
      - first-model.md
      - browser.md
      - paper.md
      - panels.md
      - another-lab.md
      - prognosis.md
      - service.md
      - containers.md
      - plugin-tutorial.md
  - Reference:
      - input.md
      - studies.md
      - default.md
      - preprocessing.md
      - classifiers.md
      - trust.md
      - report.md
      - comparing.md
      - sensitivity.md
      - predicting.md
      - formula.md
      - privacy.md
      - tracking.md
      - models.md
      - clusters.md
      - commands.md
      - python.md
  - For developers:
      - plugins.md
      - api.md
      - architecture.md
  - Evidence:
      - measurements.md
      - thesis.md
