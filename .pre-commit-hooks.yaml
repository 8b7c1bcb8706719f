- id: disprove
  name: disprove
  description: Checks the C that the commit can affect, and fails on a new error.
  entry: disprove check --changed HEAD --timeout 2
  language: system
  files: \.[ch]$
  pass_filenames: false
