site_name: glmkit
theme:
  name: readthedocs
markdown_extensions:
  - toc:
      permalink: true
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: null
            extensions: [tools/docstrings.py]
            heading_level: 3
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_full_path: false
            show_root_heading: true
            show_source: false
validation:
  anchors: warn
  omitted_files: warn
nav:
  - index.md
  - phrase-book.md
  - formulas.md
  - Models:
      - models.md
      - likelihoods.md
      - effects.md
      - iv.md
      - mixed.md
      - nonlinear.md
      - piecewise.md
      - robust.md
      - selection.md
      - own-models.md
  - Results:
      - after-estimation.md
      - tables-and-plots.md
      - saved-models.md
  - dask.md
  - Measurements:
      - accuracy.md
      - speed.md
      - limits.md
  - api.md
  - For developers:
      - architecture.md
      - file-format.md
