# SPDX-License-Identifier: MIT
library_sources += files(
  'archive.c',
  'array.c',
  'async.c',
  'bind.c',
  'builder.c',
  'cache.c',
  'capabilities.c',
  'compilation.c',
  'execute.c',
  'job_step.c',
  'model.c',
  'oem.c',
  'program.c',
  'program_path.c',
  'request.c',
  'run_graph.c',
  'slots.c',
  'stored.c',
  'stored_notes.c',
  'types.c',
  'variables.c',
  'workload.c',
)
library_sources += vcs_tag(input: 'compiler_digest.h.in', output: 'compiler_digest.h',
                           command: [find_program('compiler-digest').full_path()])
library_args += '-DNPU_VERSION_TEXT="@0@"'.format(meson.project_version())
library_deps += dependency('libxxhash')
