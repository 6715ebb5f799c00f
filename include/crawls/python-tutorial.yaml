# The smallest useful crawl: one part of one site. Copy this file to start your own.
name: python-tutorial
seeds:
  - https://docs.python.org/3/tutorial/
schedule: null  # runs only when you trigger it
revisit:
  schedule: null  # likewise; the default is "@hourly"
scope:
  stay_on: prefix
  max_pages: 30
extract:
  chunks: {size: 1500}  # for the DAG example_index
