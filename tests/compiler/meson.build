# SPDX-License-Identifier: MIT
compiler_test_support = static_library('compiler-support', 'stages.c', 'emit/footprint.c',
                                       'emit/replay.c', generator_sources,
                                       dependencies: graph_test_support)

foreach name, folder : {'attention': '.', 'fill': '.', 'limits': '.', 'moves': '.',
                        'buffers': 'schedule', 'schedule': 'schedule',
                        'split': 'schedule', 'walk': 'schedule', 'emit': 'emit', 'encode': 'emit',
                        'ring': 'emit', 'stream': 'emit'}
  test(name, executable('test-compiler-' + name, folder / 'test_@0@.c'.format(name),
                        link_with: compiler_test_support, dependencies: graph_test_support),
       suite: 'compiler', timeout: 600)
endforeach
