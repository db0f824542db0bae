# SPDX-License-Identifier: MIT
runtime_sources = files(
  'array.c',
  'buffer.c',
  'builder.c',
  'cache.c',
  'capabilities.c',
  'device.c',
  'discover.c',
  'execute.c',
  'fence.c',
  'file.c',
  'input.c',
  'job.c',
  'jpeg.c',
  'layout.c',
  'lock.c',
  'model.c',
  'new_file.c',
  'npy.c',
  'oem.c',
  'orientation.c',
  'picture.c',
  'pixel_range.c',
  'pool.c',
  'program.c',
  'request.c',
  'resolve.c',
  'run_graph.c',
  'scale.c',
  'stored.c',
  'transport.c',
  'types.c',
  'variables.c',
  'variant.c',
  'workload.c',
)

runtime_sources += vcs_tag(input: 'compiler_digest.h.in', output: 'compiler_digest.h',
                           command: [find_program('compiler-digest').full_path()])

runtime_args = ['-DNPU_VERSION_TEXT="@0@"'.format(meson.project_version()),
                '-DNPU_LIBDIR="@0@"'.format(get_option('libdir'))]

runtime_deps = [dependency('dl'), dependency('libdrm'), dependency('libexif'),
                dependency('libjpeg'), dependency('libxxhash'), dependency('stb'),
                dependency('threads'), cc.find_library('m')]
