# SPDX-License-Identifier: MIT
library_sources += files(
  'allocations.c',
  'arena.c',
  'diag.c',
  'file.c',
  'grow.c',
  'lock.c',
  'new_file.c',
  'parallel.c',
  'text.c',
)
vectorised_sources += files('strided.c')
library_deps += [cc.find_library('m'), cc.find_library('pthreadpool'), dependency('threads')]
