# SPDX-License-Identifier: MIT
pixels = executable('test-pixels', 'test_pixels.c', 'on_device.c', dependencies: graph_test_support)
foreach device : runtime_devices
  test('pixels on ' + device, pixels, env: {'NPU_DEVICE': device}, suite: 'graph', timeout: 600,
       depends: device == 'sim' ? sim_targets : [])
endforeach

layout = executable('test-layout', 'test_layout.c', 'on_device.c', dependencies: graph_test_support)
foreach device : runtime_devices
  test('layout on ' + device, layout, env: {'NPU_DEVICE': device}, suite: 'graph', timeout: 600,
       depends: device == 'sim' ? sim_targets : [])
endforeach

wrapped = '-Wl,--wrap=malloc,--wrap=calloc,--wrap=aligned_alloc,--wrap=reallocarray,--wrap=free'

foreach name : ['attributes', 'editor', 'files', 'invalid', 'numbers', 'operations', 'pairs',
                'prepare', 'wide']
  program = executable('test-' + name, 'test_' + name + '.c', dependencies: graph_test_support,
                       link_args: name == 'files' ? wrapped : [])
  test(name, program, args: reference_models, suite: 'graph', timeout: 600)
endforeach

foreach name : ['channels', 'planted']
  program = executable('test-' + name, 'test_' + name + '.c', 'pruning.c',
                       dependencies: graph_test_support)
  test(name, program, suite: 'graph', timeout: 600)
endforeach

# Prints the manual's table of operators, when the manual is built.
executable('operator-table', 'operator_table.c', dependencies: npu_internal_dep)
