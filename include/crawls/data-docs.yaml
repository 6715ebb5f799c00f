# Several sites from a seed table, where each row may have its own tags and limits.
name: data-docs
seeds: data-docs.csv  # beside this file, and read again at each batch
schedule: null  # runs only when you trigger it; try "@daily"
revisit:
  schedule: null  # likewise; the default is "@hourly"
scope:
  stay_on: prefix
  max_pages: 300
politeness:
  delay: 2s
batch:
  duration: 2m
