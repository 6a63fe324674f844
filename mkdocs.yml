# `make manual` links the pages into build/pages, as they lie in the repository, so that one link
# serves both the site and a reader of the source.
site_name: Pennon
docs_dir: build/pages
site_dir: build/manual
use_directory_urls: false
exclude_docs: __pycache__/
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]
markdown_extensions:
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_attribute_values: false
            show_bases: false
            show_if_no_docstring: true
            separate_signature: true
            merge_init_into_class: true
            members_order: source
            filters: ["!^_"]
            docstring_section_style: list
            docstring_options: { warn_missing_types: false }

nav:
  - README.md
  - docs/tutorial.md
  - docs/concepts.md
  - Recipes:
      - docs/recipes/lancedb.md
      - docs/recipes/gpu-cluster.md
      - docs/recipes/service.md
      - docs/recipes/vendor-labels.md
      - docs/recipes/corrections.md
      - docs/recipes/try-and-undo.md
      - docs/recipes/another-engine.md
  - Jobs:
      - docs/computed.md
      - docs/backfills.md
      - docs/merges.md
      - docs/calls.md
      - docs/resuming.md
      - docs/concurrency.md
      - docs/ray.md
  - Tables:
      - docs/tables.md
      - docs/sources.md
      - docs/values.md
      - docs/blobs.md
      - docs/branches.md
      - docs/history.md
      - docs/storage.md
      - docs/namespaces.md
  - Reference:
      - docs/api.md
      - docs/command-line.md
      - docs/sql.md
      - docs/cpp.md
      - docs/compatibility.md
      - docs/performance.md
      - CHANGELOG.md
  - Inside Pennon:
      - docs/architecture.md
      - docs/computed-format.md
      - docs/damaged-files.md
      - CONTRIBUTING.md
