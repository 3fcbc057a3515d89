# What `make replicate` runs. Each run's tables go to results/<name>-<crossed values>/.
#   chapter  a notebook in this folder
#   cross    a list of values for each parameter; every combination is one run
#   fixed    parameters that all of the entry's runs share
#   name     starts the runs' names in place of the chapter's (optional)
#   check    a tolerance: `make check-results` recomputes these runs and compares (optional)
- chapter: 02_hidden_gaps
  name: slice
  fixed: {dataset: adult, sensitive: sex, seeds: 1, epochs: 3, max_rows: 10000}
  check: 0.02
- chapter: 05_stfs
  cross: {dataset: [adult, kdd, acs_income], sensitive: [sex, race]}
  fixed: {seeds: 5}
- chapter: 06_limited_attributes
  cross: {dataset: [adult, kdd]}
  fixed: {sensitive: sex, seeds: 5}
